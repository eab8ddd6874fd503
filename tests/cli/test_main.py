import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
import typer
from faults import all_end, eventually, hanging_program, script
from program import COMMAND, cli
from typer.testing import CliRunner

from vcot_lift import __version__
from vcot_lift.cli.common import TimeoutOption, VerusCommand, verus_args


def test_version():
    assert cli("--version").stdout == f"vcot-lift {__version__}\n"


def test_help_imports_nothing_heavy(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    result = cli("--help")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "doctor" in result.stdout
    assert "typer" in imported
    assert not imported & {"rich", "pydantic", "networkx", "jinja2", "anthropic", "lark", "z3"}


@pytest.mark.parametrize("group", [(), ("dataset",), ("bench",), ("spec",)])
def test_no_summary_of_a_command_is_cut_short(group):
    assert "..." not in cli(*group, "--help").stdout.split("Commands:")[1]


def test_the_shell_can_complete_a_command(monkeypatch):
    variables = {"_VCOT_LIFT_COMPLETE": "complete_bash", "COMP_WORDS": "vcot-lift doc", "COMP_CWORD": "1"}
    assert cli(env=os.environ | variables).stdout.split() == ["doctor"]


def test_an_error_is_one_line_and_its_exit_code():
    result = cli("install-verus", "--from", "nowhere")
    assert (result.returncode, result.stderr) == (2, "vcot-lift: nowhere is not an http or https address\n")


@pytest.mark.parametrize("command", ["--help", "--version", "doctor"])
def test_a_closed_pipe_ends_quietly(command, no_verus):
    reader, writer = os.pipe()
    os.close(reader)
    result = cli(command, stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process(tmp_path, number):
    hanging, pids = hanging_program(tmp_path / "verus")
    with subprocess.Popen(
        [*COMMAND, "doctor", "--verus", hanging],
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Background jobs ignore it.
    ) as process:
        assert eventually(pids.exists)
        process.send_signal(number)
        assert process.stderr.read() == b""
    assert all_end(pids)
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number
        assert not list(tmp_path.glob("vcot-lift-*"))


def test_doctor_without_verus_says_how_to_get_it(no_verus):
    result = cli("doctor")
    assert result.returncode == 0
    assert "install-verus" in result.stdout


def test_doctor_fails_on_a_broken_verus(tmp_path):
    result = cli("doctor", "--verus", script(tmp_path / "verus", "echo no toolchain >&2; exit 128"))
    assert result.returncode == 3
    assert "no toolchain" in result.stdout


def test_doctor_reports_a_working_verus(verus):
    findings = json.loads(cli("doctor", "--json").stdout)
    assert findings["usable"]
    assert findings["verus"] == {"path": str(verus.path), "version": verus.version(), "problem": None}


@pytest.mark.parametrize(
    ("args", "output"),
    [
        (["a.rs"], "()\n"),
        (["a.rs", "--", "--timeout", "0", "--"], "('--timeout', '0', '--')\n"),
        (["a.rs", "b.rs"], ""),
        (["a.rs", "--timeout", "nan"], ""),
    ],
)
def test_only_what_follows_two_dashes_goes_to_verus(args, output):
    app = typer.Typer()

    @app.command(cls=VerusCommand)
    def command(context: typer.Context, file: str, timeout: TimeoutOption = None):
        print(verus_args(context))

    result = CliRunner().invoke(app, args)
    assert (result.stdout, result.exit_code) == (output, 0 if output else 2)


def test_progress_shows_only_on_a_terminal_and_heeds_no_color():
    work = """
import time
from vcot_lift.cli.common import progress
with progress("Starting") as say:
    say("[red]v[i]")
    time.sleep(1.5)
"""
    command = [sys.executable, "-c", work]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm", "NO_COLOR": "1"}):
        os.close(terminal)
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as output:  # Linux ends it with EIO.
            while chunk := output.read(1024):
                shown += chunk
    assert b"[red]v[i]" in shown
    assert b"\x1b[3" not in shown
