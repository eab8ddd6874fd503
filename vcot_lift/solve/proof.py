"""Read the answer to `(get-proof)` as a list of inferences. Formulas are expanded on demand."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from vcot_lift import trampoline
from vcot_lift.errors import BadInput
from vcot_lift.smt import sexp
from vcot_lift.smt.reader import Node
from vcot_lift.smt.sexp import Sexp
from vcot_lift.smt.terms import Term
from vcot_lift.trampoline import Recursion

_CONNECTIVES = ("and", "or", "not", "=>", "=", "<=", ">=", "<", ">", "forall", "exists", "true", "false")


@dataclass(eq=False, slots=True)
class Inference:
    """One rule application. Its premises have smaller ids."""

    id: int
    rule: str
    premises: tuple[int, ...]
    _node: Node = field(repr=False)
    _conclusion: Sexp | None = field(repr=False)
    _indices: Sequence[Sexp] = field(repr=False)

    @property
    def conclusion(self) -> Term | None:
        """None for `proof-bind`, which only scopes its premise."""
        return self._node.beside(self._conclusion).term() if self._conclusion else None

    def equated(self) -> tuple[Term, Term] | None:
        """The sides of its conclusion, if that equates two terms. Most formulas stay unread."""
        node = self._node.beside(self._conclusion).resolved() if self._conclusion else None
        if node is None or node.items()[0] != "=":
            return None
        left, right = (side.resolved() for side in node.split()[1])
        is_formula = any(side.items()[0] in _CONNECTIVES for side in (left, right))
        return None if is_formula else (left.term(), right.term())

    @property
    def indices(self) -> list[Term]:
        """The instance's terms for `quant-inst`; the theory and its hints for `th-lemma`."""
        return [self._node.beside(index).term() for index in self._indices]

    @sexp.expecting("Z3's proof")
    def quantifier(self) -> Node:
        """What a `quant-inst` instantiates. It concludes `(or (not quantifier) instance)`."""
        if self._conclusion is None:
            raise BadInput("a `quant-inst` of Z3's proof has no conclusion")
        node = self._node.beside(self._conclusion).resolved()
        while (parts := node.split())[0] in ("or", "not"):
            node = parts[1][0].resolved()
        return node


Proof = list[Inference]
"""Premises come before what they prove, so the refutation itself is last."""


def find_proof(answers: list[Sexp]) -> Node | None:
    """The proof term among Z3's answers."""
    for answer in answers:
        for item in (answer,) if sexp.head(answer) else sexp.items(answer):
            if sexp.head(item) == "proof" and len(parts := sexp.items(item)) == 2:
                return Node(parts[1]).resolved()
    return None


def parse_proof(text: str) -> Proof:
    return read_proof(proof_root(text))


def proof_root(text: str) -> Node:
    root = find_proof(sexp.parse(text))
    if root is None:
        raise BadInput("found no `(proof ...)`")
    return root


def instances(text: str, root: Node) -> list[Inference]:
    """The `quant-inst`s that Z3 printed as `text`, with no place in the proof. This reads no other rule.

    Z3 instantiates outside every binder, so they all see the aliases that `root` sees.
    """
    found: list[Inference] = []
    for instance in sexp.lists_starting("((_ quant-inst ", text):
        head, *_, conclusion = sexp.items(instance)
        rule, indices = _indexed(head)
        found.append(Inference(len(found), rule, (), root, conclusion, indices))
    return found


def read_proof(root: Node) -> Proof:
    proof: Proof = []
    known: dict[Node, int] = {}

    def read(node: Node) -> Recursion[None]:
        head, *arguments = node.items()
        rule, indices = (str(head), ()) if sexp.is_atom(head) else _indexed(head)
        if rule == "proof-bind" and arguments:
            conclusion, premises = None, node.beside(arguments[0]).resolved().split()[1]
        else:
            conclusion = arguments.pop() if arguments else None
            premises = list(map(node.beside, arguments))
        ids = []
        for premise in premises:
            if premise not in known and (premise := premise.resolved()) not in known:
                yield read(premise)
            ids.append(known[premise])
        known[node] = len(proof)
        proof.append(Inference(len(proof), rule, tuple(ids), node, conclusion, indices))

    trampoline.run(read(root))
    return proof


def _indexed(head: Sexp) -> tuple[str, Sequence[Sexp]]:
    """The rule and indices of `(_ rule index ..)`."""
    match sexp.items(head):
        case ["_", rule, *indices]:
            return sexp.show(rule), indices
    return sexp.show(head), ()
