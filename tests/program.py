"""The `vcot-lift` program, in a process of its own."""

import subprocess
import sys

COMMAND = [sys.executable, "-c", "from vcot_lift.cli.main import main; main()"]


def cli(*args, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([*COMMAND, *map(str, args)], text=True, **options)
