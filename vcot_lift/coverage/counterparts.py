"""Line a candidate's queries up with the original's. Added steps renumber whatever Verus makes up."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher

from vcot_lift.argue.query import Chain
from vcot_lift.encoding.lowering import Assume, Obligation, assumptions
from vcot_lift.encoding.symbols import without_serial
from vcot_lift.smt.terms import Term, rewrite


def shape(term: Term) -> Term:
    """The term without serial numbers and quantifier ids."""
    return rewrite(term, lambda part: Term(without_serial(part.op), *part.args))


def counterparts(original: Sequence[Chain], candidate: Sequence[Chain]) -> dict[Chain, Chain]:
    """The candidate's chain for each of the original's, in one function."""
    old, new = (
        [(c.obligation.message, shape(c.obligation.goal)) for c in side] for side in (original, candidate)
    )
    return {original[a]: candidate[b] for a, b in _matches(old, new)}


class Correspondence:
    """The way to one obligation in both programs: what the candidate `added`, and its names for things."""

    def __init__(self, original: Obligation, candidate: Obligation) -> None:
        old, new = ([assumed for assumed, _ in assumptions(side.path)] for side in (original, candidate))
        pairs = [
            (old[a], new[b]) for a, b in _matches(*([shape(a.term) for a in side] for side in (old, new)))
        ]
        kept = {counterpart for _, counterpart in pairs}
        self.added: list[Assume] = [assumed for assumed in new if assumed not in kept]
        self._names: dict[str, str] = {}
        self._learn([*((a.term, b.term) for a, b in pairs), (original.goal, candidate.goal)])

    def translated(self, term: Term) -> Term:
        """A quantifier-free term of the original, over the candidate's names."""
        return rewrite(term, lambda part: Term(self._names.get(part.op, part.op), *part.args))

    def _learn(self, pairs: list[tuple[Term, Term]]) -> None:
        pending, seen = pairs[::-1], set()
        while pending:
            old, new = pair = pending.pop()
            if pair not in seen:
                seen.add(pair)
                self._names.setdefault(old.op, new.op)
                pending += zip(old.args, new.args, strict=True)


def _matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """Matched from the end, since a step that repeats the author's assertion comes before it."""
    for a, b, size in SequenceMatcher(None, old[::-1], new[::-1], autojunk=False).get_matching_blocks()[::-1]:
        yield from ((len(old) - a - size + n, len(new) - b - size + n) for n in range(size))
