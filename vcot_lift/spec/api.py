"""The three jobs, from a path to a result."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from vcot_lift.errors import BadInput
from vcot_lift.files import read_text
from vcot_lift.model.settings import ModelSettings
from vcot_lift.spec.engine import Engine
from vcot_lift.spec.inference import THRESHOLD, TURNS, Inferred, infer_function
from vcot_lift.spec.runner import Runner
from vcot_lift.spec.scoring import Score, score_function
from vcot_lift.spec.strength import Ruling, Strength
from vcot_lift.spec.stressing import Stressed, stress_function
from vcot_lift.spec.suite import read_case, read_records
from vcot_lift.spec.target import SpecTarget, first_line, qualified_name, select
from vcot_lift.spec.types import Unsupported
from vcot_lift.toolchain.find import require_verus
from vcot_lift.toolchain.run import Crate
from vcot_lift.verus.syntax import Source

if TYPE_CHECKING:
    from vcot_lift.model.client import Model

DEFAULT_SECONDS = 1800.0


def stress(
    path: Path | str,
    function: str | None = None,
    *,
    seed: int = 0,
    model: ModelSettings | None = None,
    verus: Path | None = None,
    verus_args: Sequence[str] = (),
    timeout: float | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> list[Stressed]:
    """Judge the postcondition of `function`, or of every executable function that has one.

    A function that cannot be examined is `unknown`, with the reason. The file need not verify, but one
    that does not compile is `Refused`. `progress` is told the name of each function in turn.
    """
    runner = _runner(path, verus, verus_args, timeout)
    source, results = runner.source, []
    with _opened(model) as client:
        for selected in select(source, function):
            progress(name := qualified_name(source, selected))
            try:
                results.append(stress_function(Engine(runner, SpecTarget(source, selected), seed), client))
            except Unsupported as reason:
                results.append(
                    Stressed(name, first_line(source, selected), Ruling(Strength.UNKNOWN, str(reason)))
                )
    return results


def score(
    suite: Path | str,
    path: Path | str,
    function: str | None = None,
    *,
    code: bool = True,
    spec: bool = True,
    verus: Path | None = None,
    verus_args: Sequence[str] = (),
    timeout: float | None = None,
) -> list[Score]:
    """Score the implementations (`code`) and contracts (`spec`) in `path` against a file of suites.

    Functions are matched by name. One that is missing, or that cannot be examined, is `BadInput`.
    """
    if not (records := read_records(Path(suite))):
        raise BadInput(f"{suite} has no cases")
    runner = _runner(path, verus, verus_args, timeout)
    scores = []
    for name in [function] if function else records:
        target = SpecTarget(runner.source, select(runner.source, name)[0])
        if (own := records.get(name) or records.get(target.name)) is None:
            raise BadInput(f"{suite} has no cases for `{name}`")
        cases = [read_case(target, record) for record in own]
        scores.append(score_function(Engine(runner, target, 0), cases, code=code, spec=spec))
    return scores


def infer(
    path: Path | str,
    function: str,
    *,
    threshold: float = THRESHOLD,
    turns: int = TURNS,
    seed: int = 0,
    model: ModelSettings | None = None,
    verus: Path | None = None,
    verus_args: Sequence[str] = (),
    timeout: float | None = None,
) -> Inferred:
    """Propose an `ensures` clause for `function`, ignoring any that it has.

    The search ends once a submission rejects `threshold` percent of the mutants, or after `turns`
    moves and four more with an uncaught mutant. A function that cannot be run is `BadInput`.
    """
    runner = _runner(path, verus, verus_args, timeout)
    try:
        target = SpecTarget(runner.source, select(runner.source, function)[0])
        with _opened(model) as client:
            return infer_function(Engine(runner, target, seed), client, threshold, turns)
    except Unsupported as reason:
        raise BadInput(f"cannot infer a postcondition for `{function}`: {reason}") from None


def _runner(path: Path | str, verus: Path | None, args: Sequence[str], timeout: float | None) -> Runner:
    crate = Crate(Path(path), tuple(args))
    if crate.is_package:
        raise BadInput(f"{path} is a package; name the root file of a crate")
    source = Source(read_text(crate.root))
    return Runner(require_verus(verus), crate, source, time.monotonic() + (timeout or DEFAULT_SECONDS))


def _opened(settings: ModelSettings | None) -> AbstractContextManager[Model | None]:
    if settings is None:
        return nullcontext()
    from vcot_lift.model.client import Model  # It takes a second to import.

    return Model(settings)
