"""Ask Z3 what follows, with the quantified facts that a reader must think of switched off or rationed.

A goal's *leap* is the number of instances of such *counted* quantifiers in its proof: the program's own
quantifiers and vstd's broadcast lemmas, but not boxing, typing, fuel, definitions or container glue.
"""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from vcot_lift.proof.parse import Inference, Proof, parse_proof
from vcot_lift.smt.context import Context, smt_text
from vcot_lift.smt.log import Log, Query
from vcot_lift.smt.solver import OutOfTime, Solver, Verdict
from vcot_lift.smt.terms import Term

OPAQUE_ABOVE = 3
"""A leap larger than this is opaque."""

_GLUE = "std_specs|slice|array|function|raw_ptr|layout|view|string|pervasive"
_COUNTED = rf"\|?user_(?!vstd__(?:{_GLUE})__)"
_COUNTED_ID = re.compile(rf":qid\s+{_COUNTED}")
_COUNTED_TRIGGERS = re.compile(rf"(?::pattern[^:]*+)++(?={_COUNTED_ID.pattern})")

# Z3 instantiates a quantifier while its weight plus the age of the matched terms is at most 100.
# So these weights let counted quantifiers chain not at all, once, twice, and freely.
_OFF, _ONCE, _TWICE, _FREELY = 1000, 60, 38, 1
# A step that needs more than a tenth of what Verus allows a whole function is no small step.
_SMALL_BUDGET = 3_000_000
_DEFAULT_BUDGET = 30_000_000


def is_opaque(leap: int | None) -> bool:
    """A leap that could not be measured counts as opaque."""
    return leap is None or leap > OPAQUE_ABOVE


def is_counted(qid: str) -> bool:
    return re.match(_COUNTED, qid) is not None


@dataclass(frozen=True)
class Derivation:
    """How Z3 proved a goal. With no counted quantifier there are no inferences, unless asked for."""

    proof: Proof

    @cached_property
    def instantiations(self) -> dict[str, list[Inference]]:
        """The `quant-inst` inferences by quantifier id."""
        found: dict[str, list[Inference]] = {}
        for inference in self.proof:
            if inference.rule == "quant-inst":
                found.setdefault(inference.quantifier().qid().strip("|"), []).append(inference)
        return found

    @cached_property
    def counted(self) -> list[tuple[str, Inference]]:
        """Each distinct counted instance, with its quantifier's id, in the order of the proof."""
        distinct = {
            (qid, *inference.indices): (qid, inference)
            for qid, inferences in self.instantiations.items()
            if is_counted(qid)
            for inference in inferences
        }
        return sorted(distinct.values(), key=lambda instance: instance[1].id)

    @property
    def leap(self) -> int:
        return len(self.counted)


class Prover(ExitStack):
    """One Z3 for each weight, started when first needed. It is quickest when asked in the log's order."""

    def __init__(self, z3: Path, deadline: float) -> None:
        super().__init__()
        self._z3, self._deadline = z3, deadline
        self._solvers: dict[int, tuple[Solver, Log, int]] = {}
        self.callback(self.restart)

    def restart(self) -> None:
        while self._solvers:
            self._solvers.popitem()[1][0].close()

    def follows(self, context: Context, goal: Term) -> bool:
        """Whether `goal` follows with no counted quantifier."""
        return self._refutes(_OFF, context, goal, (), _SMALL_BUDGET)

    def needed(self, context: Context, goal: Term, premises: Sequence[Term]) -> list[int] | None:
        """The positions of premises from which `goal` follows, or None if all of them do not suffice."""
        named = tuple(f"(assert (! {smt_text(term)} :named p%{n}))" for n, term in enumerate(premises))
        if not self._refutes(_OFF, context, goal, named, _SMALL_BUDGET):
            return None
        core = self._solver(_OFF, context.query).ask("(get-unsat-core)")
        return sorted(map(int, re.findall(r"p%(\d+)", core)))

    def derive(
        self, context: Context, goal: Term, *, small: bool = False, always_proof: bool = False
    ) -> Derivation | None:
        """The shallowest proof of `goal`, or None if Z3 finds none within its budget."""
        budget = _SMALL_BUDGET if small else context.query.rlimit or _DEFAULT_BUDGET
        if self._refutes(_OFF, context, goal, (), budget):
            shown = always_proof and self._refutes(_ONCE, context, goal, (), budget)
            plain = Derivation(self._proof(_ONCE, context) if shown else [])
            return Derivation([]) if plain.leap else plain
        for weight in (_ONCE, _TWICE, _FREELY):
            if self._refutes(weight, context, goal, (), budget):
                return Derivation(self._proof(weight, context))
        return None

    def prepare(self, query: Query) -> None:
        """Have the solvers that nearly every program needs load the background theory meanwhile."""
        for weight in (_OFF, _ONCE):
            self._solver(weight, query)

    def _proof(self, weight: int, context: Context) -> Proof:
        return parse_proof(self._solver(weight, context.query).ask("(get-proof)"))

    def _refutes(
        self, weight: int, context: Context, goal: Term, extra: tuple[str, ...], budget: int
    ) -> bool:
        shared = tuple(_weighted(command, weight) for command in context.commands)
        own = tuple(_weighted(command, weight) for command in (*extra, f"(assert (not {smt_text(goal)}))"))
        if weight == _FREELY:
            # Z3 saturates each frame with no budget before the next is pushed, which could loop here.
            shared, own = (), shared + own
        return self._solver(weight, context.query).check(shared, own, budget) is Verdict.UNSAT

    def _solver(self, weight: int, query: Query) -> Solver:
        if time.monotonic() >= self._deadline:
            raise OutOfTime
        solver, log, loaded = self._solvers.get(weight, (None, None, 0))
        if solver is None or log is not query.log or loaded > query.background:
            if solver is not None:
                solver.close()
            solver, loaded = Solver(self._z3, self._deadline), 0
            solver.state([f"(set-option :produce-{'unsat-cores' if weight == _OFF else 'proofs'} true)"])
        self._solvers[weight] = solver, query.log, query.background
        solver.state([_weighted(text, weight) for text, *_ in query.log.commands[loaded : query.background]])
        return solver


@lru_cache(maxsize=8192)
def _weighted(command: str, weight: int) -> str:
    if weight == _OFF:
        # No weight stops Z3 from making an instance that it can see is false. Having no trigger does.
        return _COUNTED_TRIGGERS.sub("", command) if _COUNTED_ID.search(command) else command
    return _COUNTED_ID.sub(rf":weight {weight} \g<0>", command)
