"""The lemma that a postcondition fixes the output: any two outputs that it accepts are the same."""

from collections.abc import Iterator, Sequence

from vcot_lift.edit.patch import Patch, Splice
from vcot_lift.spec import probes
from vcot_lift.spec.target import SpecTarget
from vcot_lift.spec.types import Adt, Collection, ValueType, parts, through
from vcot_lift.verus.syntax.cursor import Cursor
from vcot_lift.verus.syntax.lexer import Group, Node, token_tree, tokenize
from vcot_lift.verus.syntax.statements import QUANTIFIERS

TIGHT = "vcot_tight"
SUFFIXES = ("_vcot_1", "_vcot_2")

Parts = Sequence[tuple[ValueType, str]]


class TwoOutputs:
    """An input and two outputs as a lemma's parameters, and what can be said of them.

    `pre` and `post` name the spec functions that hold the clauses.
    """

    def __init__(self, target: SpecTarget, pre: Sequence[str], post: Sequence[str]) -> None:
        self._target = target
        self._inputs = [probes.local(variable) for variable in target.inputs]
        # An arbitrary index for each depth of nesting says "at every index" without a quantifier.
        self._indices: list[str] = []
        first, second = ([probes.contents(v, suffix) for v in target.outputs] for suffix in SUFFIXES)
        self.same = self._all_same(first, second, ())
        self.valid = [f"{name}({', '.join(self._inputs)})" for name in pre]
        self.accepted = [call for name in post for call in self._on_both(name)]
        self.signature = [
            *probes.parameters(target.inputs),
            *(parameter for suffix in SUFFIXES for parameter in probes.parameters(target.outputs, suffix)),
            *(f"{index}: int" for index in self._indices),
        ]

    def tightness(self) -> dict[str, str]:
        """The lemma, and what it calls.

        The author's triggers suit the author's proof. So the body of each `forall` over an index is
        also mentioned at the index that we compare, as the value of a parameter that means nothing.
        """
        target, additions = self._target, {}
        hints: list[str] = []
        instances = [instance for clause in target.ensures for instance in _over_an_index(clause)]
        for number, (index, body) in enumerate(instances if self._indices else ()):
            name = f"vcot_instance_{number}"
            instance = f"{{ let {index} = vcot_at; ({body}) }}"
            additions[name] = probes.definition(target, name, instance, post=True, more=["vcot_at: int"])
            for stride in ["1", *_strides(index, body)]:
                hints += self._on_both(name, f"{self._indices[0]} / {stride}")
        signature = [*self.signature, *(f"vcot_hint_{n}: bool" for n in range(len(hints)))]
        given = [*self.valid, *self.accepted, *(f"vcot_hint_{n} == {hint}" for n, hint in enumerate(hints))]
        return additions | {
            TIGHT: probes.lemma(TIGHT, signature, given, [self.same], probes.revelations(target))
        }

    def _on_both(self, function: str, *more: str) -> Iterator[str]:
        for suffix in SUFFIXES:
            outputs = [probes.local(variable, suffix) for variable in self._target.outputs]
            yield f"{function}({', '.join([*self._inputs, *outputs, *more])})"

    def _all_same(self, left: Parts, right: Parts, inside: tuple[ValueType, ...]) -> str:
        pairs = zip(left, right, strict=True)
        return " && ".join(self._same(type_, a, b, inside) for (type_, a), (_, b) in pairs) or "true"

    def _same(self, type_: ValueType, left: str, right: str, inside: tuple[ValueType, ...]) -> str:
        """That two values are equal, with collections compared by view."""
        if isinstance(type_, Collection):
            index = f"vcot_index_{sum(isinstance(outer, Collection) for outer in inside)}"
            self._indices += [index] * (index not in self._indices)
            first, second = ([through(type_.element, f"{side}@[{index}]")] for side in (left, right))
            items = self._all_same(first, second, (*inside, type_))
            return f"({left}@.len() == {right}@.len() && (0 <= {index} < {left}@.len() ==> {items}))"
        if not isinstance(type_, Adt) or type_ in inside:
            return f"{left} == {right}"
        variants = zip(parts(type_, left), parts(type_, right), strict=True)
        return " && ".join(
            f"({test} ==> {other_test} && {self._all_same(fields, others, (*inside, type_))})"
            for (test, fields), (other_test, others) in variants
        )


def _over_an_index(clause: str) -> Iterator[tuple[str, str]]:
    """The variable and the body, without triggers, if the clause is `forall|i: int| body`."""
    nodes = token_tree(clause)
    match [node.text for node in nodes[:7]]:
        case ["forall", "|", index, ":", "int", "|", _]:
            yield index, Patch(clause, [Splice(0, nodes[5].end, ""), *_attributes(nodes[6:])]).text


def _attributes(nodes: Sequence[Node]) -> Iterator[Splice]:
    """Edits that remove the attributes of a quantifier's body, up to any inner quantifier."""
    at = Cursor(nodes)
    while at and at.peek() not in QUANTIFIERS:
        first = at.index
        at.skip_attributes()
        if at.index > first:
            yield Splice(nodes[first].start, at.end, "")
        elif isinstance(node := at.take(), Group):
            yield from _attributes(node.children)


def _strides(index: str, body: str) -> list[str]:
    """The numbers that `index` is multiplied by, as in `v[2 * i + 1]`."""
    words = [token.text for token in tokenize(body)]
    products = [{a, b} for a, sign, b in zip(words, words[1:], words[2:], strict=False) if sign == "*"]
    return sorted({word for factors in products if index in factors for word in factors if word.isdecimal()})
