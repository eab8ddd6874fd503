"""An explanation as one HTML page, which loads nothing and runs only its own script."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import asdict
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

import jinja2
from pygments.lexers.rust import RustLexer
from pygments.token import Comment, Keyword, Name, Number, String, is_token_subtype

from vcot_lift.explain.records import Explanation, HintEntry
from vcot_lift.explain.text import summary
from vcot_lift.verus.syntax.statements import CLAUSE_KEYWORDS, QUANTIFIERS

_VERUS_WORDS = {
    *CLAUSE_KEYWORDS, *QUANTIFIERS, "assert", "assume", "by", "implies", "proof", "spec", "axiom", "ghost",
    "tracked", "open", "closed", "uninterp", "broadcast", "reveal", "reveal_with_fuel", "int", "nat",
}  # fmt: skip
_CLASSES = {Comment: "c", Keyword: "k", Name.Function: "f", Number: "n", String: "s"}
_LEXER = RustLexer()


class _Line(NamedTuple):
    pieces: list[tuple[str, str]]  # CSS classes, and text
    hints: list[HintEntry]  # those that start on it


def render_page(explanation: Explanation, title: str) -> str:
    template, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text(encoding="utf-8")
        for kind in ("j2", "css", "js")
    )
    obligations = [asdict(obligation) for obligation in explanation.obligations]
    for line in (line for obligation in obligations for line in obligation["chain"]):
        line["pieces"] = _pieces(line["text"], _syntax(line["text"]))
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(template).render(
        title=title,
        explanation=explanation,
        summary=summary(explanation),
        sources={file: list(_lines(file, explanation)) for file in explanation.sources},
        obligations=obligations,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _lines(file: str, explanation: Explanation) -> Iterator[_Line]:
    text = explanation.sources[file].removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n")
    lines, starts = text.split("\n"), [0]
    for line in lines:
        starts.append(starts[-1] + len(line) + 1)
    verdicts = [""] * len(text)
    starting: list[list[HintEntry]] = [[] for _ in lines]
    for hint in explanation.hints:  # in source order, so a hint paints over the one around it
        if hint.file == file:
            start, end = (
                starts[hint.line - 1] + hint.column - 1,
                starts[hint.end_line - 1] + hint.end_column - 1,
            )
            verdicts[start:end] = [hint.verdict] * (end - start)
            starting[hint.line - 1].append(hint)
    classes = [f"{token} {verdict}".strip() for token, verdict in zip(_syntax(text), verdicts, strict=True)]
    for line, start, hints in zip(lines, starts, starting, strict=False):
        indent = len(line) - len(line.lstrip())
        yield _Line(_pieces(line, [""] * indent + classes[start + indent : start + len(line)]), hints)


def _syntax(text: str) -> list[str]:
    """The CSS class of each character."""
    classes: list[str] = []
    # The lexer takes a comment for one only if a line end follows.
    for _, token, word in _LEXER.get_tokens_unprocessed(text + "\n"):
        kinds = (name for kind, name in _CLASSES.items() if is_token_subtype(token, kind))
        classes += ["k" if word in _VERUS_WORDS else next(kinds, "")] * len(word)
    return classes[: len(text)]


def _pieces(text: str, classes: list[str]) -> list[tuple[str, str]]:
    runs = groupby(zip(classes, text, strict=True), key=lambda pair: pair[0])
    return [(name, "".join(character for _, character in run)) for name, run in runs]
