"""Verus's errors and warnings, read from rustc's one-object-per-line JSON."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vcot_lift.errors import Refused


@dataclass(frozen=True)
class DiagnosticSpan:
    """A stretch of source. Lines and columns start at 1, columns count characters, the end is exclusive.

    `file` is relative to the crate's folder. A span inside a library such as vstd keeps Verus's name for it.
    """

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    label: str | None
    primary: bool


@dataclass(frozen=True)
class Diagnostic:
    """One message. `level` is rustc's: `error`, `warning`, `note` and so on."""

    level: str
    message: str
    rendered: str
    spans: tuple[DiagnosticSpan, ...]

    @property
    def primary_first(self) -> list[DiagnosticSpan]:
        return sorted(self.spans, key=lambda span: not span.primary)


def does_not_verify(name: object, errors: Iterable[Diagnostic]) -> Refused:
    reasons = "".join(error.rendered for error in errors).rstrip()
    return Refused(f"{name} does not verify:\n{reasons or 'Verus was told not to verify it'}")


def read_diagnostics(output: str, folder: Path) -> tuple[list[Diagnostic], list[str]]:
    """The diagnostics in `output`, and its other lines. The crate's files are named from `folder`."""
    diagnostics, other_lines = [], []
    # Not `splitlines`: JSON strings may hold characters that it takes for line ends.
    for line in output.split("\n"):
        try:
            record = json.loads(line)
            spans = tuple(_span(span, folder) for span in record["spans"])
            message = record["message"]
            diagnostics.append(Diagnostic(record["level"], message, record["rendered"] or message, spans))
        except (ValueError, KeyError, TypeError):
            if line.strip():
                other_lines.append(line)
    return diagnostics, other_lines


def _span(record: dict[str, Any], folder: Path) -> DiagnosticSpan:
    # Like rustc's own rendering, move out of library macros to the call that the user wrote.
    calls = [record]
    while expansion := calls[-1]["expansion"]:
        calls.append(expansion["span"])
    place = next((call for call in calls if _is_users(Path(call["file_name"]), folder)), record)
    return DiagnosticSpan(
        file=place["file_name"],
        line=place["line_start"],
        column=place["column_start"],
        end_line=place["line_end"],
        end_column=place["column_end"],
        label=record["label"],
        primary=record["is_primary"],
    )


def _is_users(file: Path, folder: Path) -> bool:
    return not file.is_absolute() and (folder / file).is_file()
