"""One proof of one goal, and how hard it is to follow.

A goal's *leap* is the number of instances of *counted* quantifiers in its proof.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from vcot_lift.encoding.quantifier_ids import is_counted
from vcot_lift.smt.reader import Node
from vcot_lift.smt.terms import Term
from vcot_lift.solve.proof import Inference, Proof, instances, proof_root, read_proof

OPAQUE_ABOVE = 3
"""A leap larger than this is opaque."""


def is_opaque(leap: int | None) -> bool:
    """A leap that could not be measured counts as opaque."""
    return leap is None or leap > OPAQUE_ABOVE


@dataclass(frozen=True)
class Derivation:
    """How Z3 proved a goal. With no counted quantifier there are no inferences, unless asked for."""

    root: Node | None = field(default=None, repr=False)
    leap: int = 0
    quantifiers: frozenset[str] = frozenset()  # the ids of the counted ones that it instantiates
    unfolded: frozenset[str] = frozenset()  # and of the recursive or revealed definitions

    @staticmethod
    def read(text: str, unfoldings: frozenset[str] = frozenset()) -> Derivation:
        """Most proofs are wanted only for their leap, so the rest waits until it is asked for."""
        root = proof_root(text)
        found = _by_quantifier(instances(text, root))
        counted = _distinct(found, is_counted)
        return Derivation(
            root, len(counted), frozenset(qid for qid, _ in counted), unfoldings.intersection(found)
        )

    @cached_property
    def proof(self) -> Proof:
        return read_proof(self.root) if self.root else []

    @cached_property
    def instantiations(self) -> dict[str, list[Inference]]:
        """The `quant-inst` inferences by quantifier id."""
        return _by_quantifier(inference for inference in self.proof if inference.rule == "quant-inst")

    @cached_property
    def counted(self) -> list[tuple[str, Inference]]:
        """Each distinct counted instance, with its quantifier's id, in the order of the proof."""
        return _distinct(self.instantiations, is_counted)

    def equations(self) -> Iterator[tuple[Term, Term]]:
        """Those by which it replaces a term with an equal one, perhaps only under a hypothesis."""
        steps = (
            inference for inference in self.proof if inference.rule in ("monotonicity", "trans", "trans*")
        )
        premises = dict.fromkeys(premise for step in steps for premise in step.premises)
        used = (self.proof[number] for number in premises if self.proof[number].rule != "monotonicity")
        return filter(None, (inference.equated() for inference in used))

    @cached_property
    def unfoldings(self) -> list[tuple[str, Inference]]:
        return _distinct(self.instantiations, self.unfolded.__contains__)


def _by_quantifier(inferences: Iterable[Inference]) -> dict[str, list[Inference]]:
    found: dict[str, list[Inference]] = {}
    qid = cache(Node.qid)
    for inference in inferences:
        found.setdefault(qid(inference.quantifier()).strip("|"), []).append(inference)
    return found


def _distinct(
    instantiations: dict[str, list[Inference]], wanted: Callable[[str], bool]
) -> list[tuple[str, Inference]]:
    distinct = {
        (qid, *inference.indices): (qid, inference)
        for qid, inferences in instantiations.items()
        if wanted(qid)
        for inference in inferences
    }
    return sorted(distinct.values(), key=lambda instance: instance[1].id)
