"""SpecMind for one function: gather examples, search, then try the answer on what was held back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

from vcot_lift.encoding.call_graph import LOGS
from vcot_lift.evaluate.evaluator import Predicate
from vcot_lift.evaluate.values import Values
from vcot_lift.spec.dependencies import Dependencies, skipping
from vcot_lift.spec.engine import Condition, Engine, execute, why_no_output
from vcot_lift.spec.harness import Harness
from vcot_lift.spec.mutants import mutants
from vcot_lift.spec.search import Examples, Feedback, Proposer, Turn, search
from vcot_lift.spec.subset import unused_functions
from vcot_lift.spec.target import ensures_text
from vcot_lift.spec.templates import Enumerator
from vcot_lift.spec.types import Unsupported
from vcot_lift.spec.values import size

if TYPE_CHECKING:
    from vcot_lift.model.client import Model

THRESHOLD = 90.0
TURNS = 12
_HELD_OUT_EVERY = 3
_ALWAYS_SEEN = 10  # The smallest inputs are edge cases, which nothing else stands in for.


@dataclass(frozen=True)
class Fitness:
    """How a postcondition does on some inputs and mutants."""

    inputs: int
    inputs_accepted: int
    mutants: int
    """Those that give a wrong output. The next two kinds are left out."""
    mutants_equivalent: int
    mutants_only_failing: int
    mutants_rejected: int


@dataclass(frozen=True)
class Inferred:
    """The best correct submission. Without one, `clauses` is empty and there is no `label`."""

    name: str
    result_name: str | None
    """What the clauses call the result, if the function does not name it yet."""
    clauses: list[str]
    doubts: list[str]
    """Each function that is failing or assumed, and that a proof of the clauses may rest on."""
    seen: Fitness
    held_out: Fitness
    turns: list[Turn]

    @property
    def label(self) -> Literal["proved", "tested"] | None:
        return None if not self.clauses else "tested" if self.doubts else "proved"

    @property
    def ensures(self) -> str:
        return ensures_text(self.clauses)

    def to_json(self) -> dict[str, Any]:
        return {
            **{key: getattr(self, key) for key in ("name", "result_name", "ensures", "clauses", "label")},
            "doubts": self.doubts,
            "seen": asdict(self.seen),
            "held_out": asdict(self.held_out),
            "turns": [
                {"kind": turn.move.kind, "clauses": len(turn.feedback), "completeness": turn.completeness}
                for turn in self.turns
            ],
        }


def infer_function(engine: Engine, model: Model | None, threshold: float, turns: int) -> Inferred:
    target = engine.target
    if not target.outputs:
        raise Unsupported("it has no result and no `&mut` parameter")
    seen, held_out = _examples(engine)
    known: dict[str, Predicate | str] = {}
    feedback: dict[str, Feedback] = {}

    def test(clauses: Sequence[str]) -> list[Feedback]:
        new = engine.postconditions(clause for clause in clauses if clause not in known)
        known.update(new)
        feedback.update({clause: seen.check(clause, holds) for clause, holds in new.items()})
        return [feedback[clause] for clause in clauses]

    history = search(_proposer(seen, model), test, seen, engine.random, threshold, turns)
    # Templates cost nothing, so they get to learn from a held-out call that refutes their answer.
    while (
        model is None and history.best and (refuting := _refuting(history.best.move.clauses, known, held_out))
    ):
        seen.calls.append(refuting[0])
        held_out.calls.remove(refuting[0])
        feedback.update({clause: seen.check(clause, holds) for clause, holds in known.items()})
        history = search(Enumerator(seen), test, seen, engine.random, threshold, turns)
    answer = surviving(history.best.feedback if history.best else [], known, held_out)
    clauses, condition = list(answer), Condition(list(answer.values()))
    unnamed = target.result_name if target.returns_value and not target.names_result else None
    return Inferred(
        target.name,
        unnamed,
        clauses,
        _doubts(engine, clauses) if clauses else [],
        _measure(seen, condition),
        _measure(held_out, condition),
        history.turns,
    )


def surviving(
    submitted: Sequence[Feedback], known: Mapping[str, Predicate | str], held_out: Examples
) -> dict[str, Predicate]:
    """The clauses that say something, and that no held-out call refutes."""
    return {
        item.clause: holds
        for item in submitted
        if item.constrains and not isinstance(holds := known[item.clause], str)
        if not _refuting([item.clause], known, held_out)
    }


def _refuting(
    clauses: Sequence[str], known: Mapping[str, Predicate | str], examples: Examples
) -> list[tuple[Values, Values]]:
    answer = Condition([holds for clause in clauses if not isinstance(holds := known[clause], str)])
    return [(input_, output) for input_, output in examples.calls if answer(input_ + output) is False]


def _examples(engine: Engine) -> tuple[Examples, Examples]:
    """Those for the search, and others that share no input and no mutant with them."""
    target = engine.target
    contract = engine.contract(with_post=False)
    with Harness(engine.runner, target, mutants(target, engine.random)) as harness:
        shuffled = engine.random.sample(harness.others, len(harness.others))
        hidden = shuffled[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY]
        shown = [mutant for mutant in harness.others if mutant not in hidden]
        cases = engine.cases(contract.pre, contract.suggestions)
        cases += engine.cases(contract.pre, avoid={case.input for case in cases})
        valid = sorted((case for case in cases if case.valid), key=lambda case: size(case.input))
        kept_back = valid[_ALWAYS_SEEN::2]
        if not (outcomes := execute(harness, valid[:_ALWAYS_SEEN] + valid[_ALWAYS_SEEN + 1 :: 2], shown)):
            raise Unsupported(why_no_output(cases))
        unseen = execute(harness, kept_back, hidden)
    return Examples(target, outcomes, shown), Examples(target, unseen, hidden)


def _proposer(examples: Examples, model: Model | None) -> Proposer:
    if model is None:
        return Enumerator(examples)
    from vcot_lift.spec.model_proposer import model_proposer

    return model_proposer(model, examples)


def _measure(examples: Examples, answer: Condition) -> Fitness:
    return Fitness(
        inputs=len(examples.calls),
        inputs_accepted=sum(answer(input_ + output) is True for input_, output in examples.calls),
        mutants=len(examples.wrong),
        mutants_equivalent=examples.equivalent,
        mutants_only_failing=examples.only_failing,
        mutants_rejected=len(examples.rejected_by(answer)),
    )


def _doubts(engine: Engine, clauses: Sequence[str]) -> list[str]:
    """What keeps the function, as it is written, from proving this postcondition."""
    target = engine.target
    unused = unused_functions(target.source, target.function, ())
    run = engine.runner.run(target.with_postcondition(clauses, skipping(unused)), [], LOGS)
    if run.errors and not run.functions:
        return [f"Verus refuses the file with this clause: {run.errors[0].message}"]
    return Dependencies(run).doubts(target)
