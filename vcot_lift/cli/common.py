"""What the commands share: options, the arguments after `--`, JSON output and progress."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from vcot_lift.errors import BadInput
from vcot_lift.model.settings import MAX_TOKENS, ModelSettings

if TYPE_CHECKING:
    from vcot_lift.outputs import Inputs

_QUIET_SECONDS = 1.0
_VERUS_ARGS = "vcot_lift.verus_args"


def _positive(seconds: float | None) -> float | None:
    if seconds is not None and not seconds > 0:
        raise typer.BadParameter("must be more than 0")
    return seconds


VerusOption = Annotated[
    Path | None,
    typer.Option("--verus", metavar="PATH", help="The Verus to run. By default $VERUS, then verus on PATH."),
]
BaseUrlOption = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Another server of the Messages API. Its key is $VCOT_LIFT_API_KEY."),
]
BudgetOption = Annotated[
    int | None, typer.Option(metavar="TOKENS", min=1, help="The most that the model may read and write.")
]
MaxTokensOption = Annotated[int, typer.Option(metavar="TOKENS", min=1, help="The longest reply.")]
RoundsOption = Annotated[int, typer.Option(metavar="N", min=1, help="How often the model may start anew.")]
CacheOption = Annotated[bool, typer.Option(help="Keep results, and use them when the work repeats.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
TimeoutOption = Annotated[
    float | None,
    typer.Option("--timeout", metavar="SECONDS", callback=_positive, help="Stop working after this long."),
]


class VerusCommand(TyperCommand):
    """A command that keeps all that follows `--` for Verus. Register it with `cls=VerusCommand`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ours = args[: args.index("--")] if "--" in args else args
        ctx.meta[_VERUS_ARGS] = tuple(args[len(ours) + 1 :])
        return super().parse_args(ctx, ours)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- VERUS_ARGS]"]


def verus_args(context: typer.Context) -> tuple[str, ...]:
    """What followed `--` in a `VerusCommand`."""
    args: tuple[str, ...] = context.meta[_VERUS_ARGS]
    return args


def model_settings(
    model: str | None,
    base_url: str | None,
    budget: int | None,
    max_tokens: int = MAX_TOKENS,
    cache: bool = True,
) -> ModelSettings | None:
    if model:
        return ModelSettings(model, base_url, max_tokens=max_tokens, budget=budget, cache=cache)
    if model is not None or base_url or budget:
        raise BadInput("--base-url and --budget need the id of a model")
    return None


def guarded(program: Path, *named: Path | None, output: Path | None = None) -> "Inputs":
    """The way to write the files that options name, once they are known to do `program` no harm."""
    from vcot_lift.outputs import Inputs
    from vcot_lift.toolchain.crate_files import crate_files

    inputs = Inputs(crate_files(program) if output or any(named) else ())
    inputs.check(*named, output=output, edited=program)
    return inputs


def print_json(result: object) -> None:
    """Print the result of a command that was given `--json`."""
    import json

    print(json.dumps(result, indent=2))


@contextmanager
def progress(message: str) -> Iterator[Callable[[str], None]]:
    """Show `message` on a terminal once the block has run for a second. Yields a way to change it."""

    def update(new_message: str) -> None:
        nonlocal message
        message = new_message

    def show() -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        spinner = Spinner("dots")

        def frame() -> Spinner:
            spinner.update(text=Text(message))
            return spinner

        console = Console(stderr=True)
        shown.enter_context(
            Live(get_renderable=frame, console=console, transient=True, redirect_stdout=False)
        )

    with ExitStack() as shown:
        timer = threading.Timer(_QUIET_SECONDS, show)
        if sys.stderr.isatty():
            timer.start()
        try:
            yield update
        finally:
            timer.cancel()
            if timer.is_alive():
                timer.join()
