"""Break a long line of Verus where a person would: at its outermost, loosest operators."""

from __future__ import annotations

import re
import textwrap

WIDTH = 100
_INDENT = "    "
# Loosest first. A line may start where one of these ends.
_BREAKS = (
    r" (?=implies )",
    r"(?<=\|) (?=#!\[)|#!\[(?:[^][]|\[[^]]*\])*\] ",  # around triggers
    r" (?===> )",
    r" (?=\|\| )",
    r" (?=&& )",
    r" (?=else )",
    r" (?=(?:=~+=|[=!<>]=|[<>]) )",
    r"(?<=,) ",
    r"(?<=[{|]) (?=\w)",
    r" (?=[-+] )",
    r" (?=[*/%] )",
    r"(?<=[)\]@])(?=\.\w+\()",  # before a method
    r"(?<=\()(?!\))",
)
_CHARACTER = re.compile(r"'(?:\\u\{\w+\}|[^'])'")


def wrapped(line: str, margin: int) -> list[str]:
    """`line` as lines that fit after `margin` columns. A comment that does not fit goes above."""
    room = WIDTH - margin
    if len(line) <= room:
        return [line]
    if line.startswith("//"):
        return [textwrap.shorten(line, max(room, 40), placeholder=" ...")]
    code, marker, comment = line.partition(" // ")
    lines = _broken(code, room)
    if marker and len(lines[-1] + marker + comment) > room:
        return [*wrapped(f"// {comment}", margin), *lines]
    return [*lines[:-1], lines[-1] + marker + comment]


def _broken(code: str, room: int) -> list[str]:
    if len(code) <= room or not (places := _places(code)):
        return [code]
    pieces = [code[start:end] for start, end in zip([0, *places], [*places, len(code)], strict=True)]
    filled = pieces[:1]
    for piece in pieces[1:]:
        if len((filled[-1] + piece).strip()) + len(_INDENT) * (len(filled) > 1) <= room:
            filled[-1] += piece
        else:
            filled.append(piece)
    first, *rest = (line.strip() for line in filled)
    return [
        *_broken(first, room),
        *(_INDENT + line for part in rest for line in _broken(part, room - len(_INDENT))),
    ]


def _places(code: str) -> list[int]:
    """Those of the loosest kind of break, among the least nested."""
    masked = _CHARACTER.sub(lambda found: "_" * len(found[0]), code)
    depths = [0]
    for character in masked:
        depths.append(depths[-1] + (character in "([{") - (character in ")]}"))
    found = [
        (depths[match.end()] + (kind == len(_BREAKS) - 1), kind, match.end())
        for kind, pattern in enumerate(_BREAKS)
        for match in re.finditer(pattern, masked)
        if 0 < match.end() < len(code)
    ]
    best = min(found, default=(0, 0))[:2]
    return [place for *rank, place in found if tuple(rank) == best]
