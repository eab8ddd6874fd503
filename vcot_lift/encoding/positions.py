"""Places in the source, as Verus's logs give them."""

import re
from typing import NamedTuple

_SPAN = re.compile(r"(.*):(\d+):(\d+): (\d+):(\d+) \(#\d+\)")
_QUERY_FILE = re.compile(rf"^;; {_SPAN.pattern}$", re.MULTILINE)
_OUTSIDE_FOLDER = re.compile(r'(?:(?<=")|(?<=;; )|(?<=--> )|(?<=::: )|^)/[^"\n]*(?=/[^/"\n]+\.rs(?::\d|$))')


class Position(NamedTuple):
    """Where a span starts and ends, as rustc counts."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int

    @property
    def start(self) -> tuple[int, int]:
        return self.line, self.column

    @property
    def end(self) -> tuple[int, int]:
        return self.end_line, self.end_column

    def holds(self, file: str, line: int, column: int) -> bool:
        return file == self.file and self.start <= (line, column) < self.end

    def holds_start(self, other: "Position") -> bool:
        return self.holds(other.file, *other.start)


def position(span: str) -> Position | None:
    found = _SPAN.fullmatch(span.strip('"'))
    return found and Position(found[1], *map(int, found.groups()[1:]))


def files_with_queries(log: str) -> set[str]:
    return {file for file, *_ in _QUERY_FILE.findall(log)}


def without_outside_folders(text: str) -> str:
    """Places in libraries name the folders of the machine, and often its user."""
    return _OUTSIDE_FOLDER.sub("", text)
