"""Lining up a whole file with the original, item by item."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from vcot_lift.verus.gate.bodies import Comparison
from vcot_lift.verus.gate.refusal import Refusal, Violation, changed, require_same
from vcot_lift.verus.gate.steps import check_lemma
from vcot_lift.verus.gate.words import names_in, vocabulary
from vcot_lift.verus.syntax import Function, Item, Source
from vcot_lift.verus.syntax.cursor import Cursor
from vcot_lift.verus.syntax.items import all_items
from vcot_lift.verus.syntax.lexer import Group, Node, SyntaxFault, leaves, tokenize

_UNCHECKED = {"external", "external_body", "external_fn_specification", "external_trait_specification"}


def check_tokens(original: Source, candidate: Source) -> Refusal | None:
    """Why `candidate` is not `original` with only proof added, or None if it is."""
    try:
        _Files(original, candidate).items(original.items, candidate.items, (), len(candidate.text.rstrip()))
    except Violation as objection:
        return Refusal(candidate.line(objection.offset), objection.reason)
    except SyntaxFault as fault:
        return Refusal(fault.line, fault.reason)
    return None


def check_removal(original: Source, candidate: Source, removed: Iterable[tuple[int, int]]) -> Refusal | None:
    """Why `candidate` is not `original` without the `removed` spans, or why those are not only proof.

    What may be removed is what could be added back. Unusually, a refusal's line is the original's.
    """
    text, gone, bare = original.text, bytearray(len(original.text)), set()
    for start, end in removed:
        gone[start:end] = b"\x01" * (end - start)
        if (
            (block := original.block_at(start))
            and not block.braced
            and (block.start, block.end) == (start, end)
        ):
            bare.add((start, end))
    for start, end in sorted(bare, reverse=True):  # `A => lemma()` leaves `A => {}`
        text = f"{text[:start]}{{{text[start:end]}}}{text[end:]}"
        gone[start:end] = b"\0" + gone[start:end] + b"\0"
    original = Source(text) if bare else original
    kept = [token for token in tokenize(original.text) if not gone[token.start]]
    try:
        require_same(tokenize(candidate.text), kept, len(original.text))
    except Violation as objection:
        return Refusal(original.line(objection.offset), "this differs, and is not in what was to be removed")
    refusal = check_tokens(candidate, original)
    return refusal and replace(refusal, reason=f"this could not be added back as proof: {refusal.reason}")


@dataclass(frozen=True)
class _Files:
    original: Source
    candidate: Source

    def items(self, old: Sequence[Item], new: Sequence[Item], around: tuple[Item, ...], end: int) -> None:
        matched = 0
        for item in new:
            awaited = old[matched] if matched < len(old) else None
            if awaited and (awaited.keyword, awaited.name) == (item.keyword, item.name):
                self._kept(awaited, item, around)
                matched += 1
            elif awaited and any((o.keyword, o.name) == (item.keyword, item.name) for o in old[matched:]):
                raise changed(item.start, _title(awaited), _title(item))
            elif matched and not old[matched - 1].keyword:
                raise Violation(item.start, "nothing may be added inside an item that the gate cannot read")
            else:
                self._added(item, around)
        if matched < len(old):
            raise changed(end, _title(old[matched]), None)

    def _kept(self, old: Item, new: Item, around: tuple[Item, ...]) -> None:
        if self.original.text[old.start : old.end] == self.candidate.text[new.start : new.end]:
            return
        if old.members is not None and new.members is not None:
            require_same(_outline(old), _outline(new), new.end - 1)
            self.items(old.members, new.members, (*around, old), new.end - 1)
            return
        try:
            require_same(old.nodes, new.nodes, new.end - 1)
        except Violation as difference:
            if not (isinstance(old, Function) and isinstance(new, Function) and old.body and new.body):
                raise
            try:
                require_same(old.nodes[:-1], new.nodes[:-1], new.body.start)
            except Violation as objection:
                reason = (
                    f"the attributes, signature or specification of `{old.name}` changed: {objection.reason}"
                )
                raise Violation(objection.offset, reason) from None
            if old.mode == "spec":
                raise Violation(difference.offset, f"the spec function `{old.name}` changed") from None
            _require_checked(new, (*around, old), difference.offset)
            owned = frozenset(names_in(old.nodes))
            words = vocabulary(self.original)
            Comparison(self.original.text, self.candidate.text, old, words, owned).blocks(old.body, new.body)

    def _added(self, item: Item, around: tuple[Item, ...]) -> None:
        start = item.nodes[0].start
        if not isinstance(item, Function):
            raise Violation(start, f"a new `{_title(item)}` is not allowed; only lemmas may be added")
        _require_checked(item, around, start, is_new=True)
        container = around[-1]
        if container.keyword == "trait" or any(node.text == "for" for node in container.nodes):
            raise Violation(start, "a function may not be added to a trait or its implementation")
        check_lemma(item, vocabulary(self.original))
        if item.mode == "spec" and not self._is_private_to_file(item):
            # It could capture a name in a specification that we cannot see, or an operator's method.
            raise Violation(
                start, "a new spec function must be free, private and in a file without `mod ..;`"
            )

    def _is_private_to_file(self, function: Function) -> bool:
        continued = any(i.keyword == "mod" and i.members is None for i in all_items(self.original.items))
        return function.container is None and function.nodes[0].text != "pub" and not continued


def _require_checked(function: Function, around: Sequence[Item], offset: int, is_new: bool = False) -> None:
    if not function.in_verus_macro and (is_new or not function.has_spec_attribute):
        raise Violation(offset, "nothing may change outside `verus!` and `#[verus_spec]` functions")
    for item in around:
        at = Cursor(item.nodes)
        at.skip_attributes()
        inner = [node for member in item.members or () if member.keyword == "#" for node in member.nodes]
        if marks := _UNCHECKED & {token.text for token in leaves([*at.since(0), *inner])}:
            raise Violation(offset, f"Verus does not check what is added under `{min(marks)}`")


def _outline(item: Item) -> list[Node]:
    """The item with the brackets round its members left empty."""
    nodes = list(item.nodes)
    index, members = [(i, node) for i, node in enumerate(nodes) if isinstance(node, Group)][-1]
    nodes[index] = replace(members, children=[])
    return nodes


def _title(item: Item) -> str:
    if item.keyword in ("verus", "macro"):
        return f"{item.name}!"
    if item.keyword in ("", "#"):
        return "".join(token.text for token in leaves(item.nodes))[:60]
    return f"{item.keyword} {item.name}".strip()
