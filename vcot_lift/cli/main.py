"""The `vcot-lift` program: its list of commands, and how each way of failing ends."""

import gc
import os
import signal
import sys
import threading
from types import FrameType
from typing import Annotated, NoReturn

import typer

from vcot_lift import __version__
from vcot_lift.cli import bench, check, dataset, explain, lift, proof, setup, spec
from vcot_lift.cli.common import VerusCommand
from vcot_lift.errors import ToolFailure, VcotError

_SECONDS_TO_UNWIND = 3

# Plain help, because importing rich would take longer than all the rest of `--help`.
app = typer.Typer(
    name="vcot-lift",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

app.command(cls=VerusCommand)(lift.lift)
app.command(cls=VerusCommand)(lift.capture)
app.command(cls=VerusCommand)(check.check)
app.command()(proof.proof)
app.command(cls=VerusCommand)(explain.explain)
app.command(cls=VerusCommand)(explain.trim)
app.add_typer(dataset.app, name="dataset")
app.add_typer(bench.app, name="bench")
app.add_typer(spec.app, name="spec")
app.command()(lift.demo)
app.command()(setup.doctor)
app.command()(setup.install_verus)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"vcot-lift {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn Z3's proof of a Verus program into readable Verus steps that Verus accepts.

    Exit codes: 0 done, 1 the answer is no, 2 bad usage or input, 3 a tool or service is missing or failed.
    """


def main() -> None:
    """Run the command line."""
    gc.set_threshold(50_000)  # proofs are many small objects that stay, and scanning them costs a seventh
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _stop)
    try:
        try:
            app(prog_name="vcot-lift")
        finally:
            gc.freeze()  # or Python would spend 50 ms on its way out, looking for cycles
            sys.stdout.flush()
    except VcotError as error:
        _fail(error)
    except BrokenPipeError:
        _end_for_closed_pipe()
    except OSError as error:
        _fail(ToolFailure(error))
    except MemoryError:
        _fail(ToolFailure("out of memory"))
    except SystemExit as ending:
        # Typer turns a closed pipe into status 1, which here would say "the answer is no".
        if isinstance(ending.__context__, BrokenPipeError):
            _end_for_closed_pipe()
        raise


def _stop(number: int, _frame: FrameType | None) -> NoReturn:
    """Unwind, so that private folders are removed and unfinished writes are dropped."""
    from vcot_lift.processes import stop_children

    stop_children()
    # Python waits for its threads, and one may be stuck on a silent server.
    deadline = threading.Timer(_SECONDS_TO_UNWIND, os._exit, [128 + number])
    deadline.daemon = True
    deadline.start()
    sys.exit(128 + number)


def _fail(error: VcotError) -> NoReturn:
    print(f"vcot-lift: {error}", file=sys.stderr)
    _exit_without_flushing(error.exit_code)


def _end_for_closed_pipe() -> NoReturn:
    _exit_without_flushing(128 + signal.SIGPIPE)


def _exit_without_flushing(status: int) -> NoReturn:
    # Python would try a failed standard output once more on its way out, and complain.
    sys.stdout = None
    sys.exit(status)
