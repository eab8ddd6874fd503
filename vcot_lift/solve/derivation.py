"""One proof of one goal, and how hard it is to follow.

A goal's *leap* is the number of instances of *counted* quantifiers in its proof.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property

from vcot_lift.encoding.quantifier_ids import is_counted
from vcot_lift.smt.reader import Node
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

    @staticmethod
    def read(text: str) -> Derivation:
        """Most proofs are wanted only for their leap, so the rest waits until it is asked for."""
        root = proof_root(text)
        counted = _counted(_by_quantifier(instances(text, root)))
        return Derivation(root, len(counted), frozenset(qid for qid, _ in counted))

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
        return _counted(self.instantiations)


def _by_quantifier(inferences: Iterable[Inference]) -> dict[str, list[Inference]]:
    found: dict[str, list[Inference]] = {}
    qid = cache(Node.qid)
    for inference in inferences:
        found.setdefault(qid(inference.quantifier()).strip("|"), []).append(inference)
    return found


def _counted(instantiations: dict[str, list[Inference]]) -> list[tuple[str, Inference]]:
    distinct = {
        (qid, *inference.indices): (qid, inference)
        for qid, inferences in instantiations.items()
        if is_counted(qid)
        for inference in inferences
    }
    return sorted(distinct.values(), key=lambda instance: instance[1].id)
