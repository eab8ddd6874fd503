"""Broken programs and captures for fault tests, and a way to see that processes have ended."""

import json
import lzma
import subprocess
import time


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def hanging_program(path):
    """A program that never ends, and the file in which it lists itself and its child."""
    pids = path.with_suffix(".pids")
    return script(path, f'sleep 600 &\necho $$ $! > "{pids}.new"\nmv "{pids}.new" "{pids}"\nwait'), pids


def change_capture(program, part, change):
    """Replace one part of a stored capture, and give it a valid checksum again."""
    stored = program.with_suffix(".rs.vcot")
    capture = json.loads(lzma.decompress(stored.read_bytes()))
    capture[part] = change(capture[part])
    stored.write_bytes(lzma.compress(json.dumps(capture).encode(), preset=0))


def change_log(program, name, change):
    change_capture(program, "logs", lambda logs: logs | {name: change(logs[name])})


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def all_end(pids):
    """Whether every process in the file ends soon. A zombie has ended."""
    command = ["ps", "-o", "stat=", "-p", ",".join(pids.read_text().split())]

    def ended():
        states = subprocess.run(command, capture_output=True, text=True).stdout.split()
        return all(state.startswith("Z") for state in states)

    return eventually(ended)
