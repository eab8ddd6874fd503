"""Replacing stretches of text."""

from collections.abc import Iterable

Edit = tuple[int, int, str]


def edited(text: str, edits: Iterable[Edit]) -> str:
    """`text` with each `(start, end, replacement)` applied. An edit inside an earlier one is void."""
    pieces, position = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        if start >= position:
            pieces += [text[position:start], replacement]
            position = end
    return "".join(pieces) + text[position:]
