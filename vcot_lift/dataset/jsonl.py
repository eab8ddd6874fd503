"""JSON Lines files of any size: reading them, writing them whole, and adding to them safely."""

import fcntl
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from vcot_lift.errors import BadInput, ToolFailure
from vcot_lift.files import write_atomic

MAX_LINE_BYTES = 64 * 2**20

Row = TypeVar("Row", bound=BaseModel)


class Entry(BaseModel):
    """A row of a journal. `key` is the digest of all that the row was made from."""

    format: Literal[1] = 1
    id: str
    key: str = ""


E = TypeVar("E", bound=Entry)


def read_rows(path: Path, schema: type[Row]) -> Iterator[Row]:
    """The rows, one at a time. A line that is not one is `BadInput`."""
    for number, _, line in _lines(path):
        yield _parse(path, number, line, schema)


def write_rows(path: Path, rows: Iterable[BaseModel]) -> None:
    write_atomic(path, map(as_line, rows))


def as_line(row: BaseModel) -> bytes:
    # Escaped to ASCII, since some readers also end a line at U+2028.
    return json.dumps(row.model_dump(mode="json")).encode() + b"\n"


class Journal(Generic[E]):
    """A file with at most one row for each id, at every moment. Only offsets are held in memory."""

    def __init__(self, path: Path, schema: type[E], keep: Callable[[E], bool]) -> None:
        self._path = path
        self._offsets: dict[str, int] = {}
        for number, offset, line in _lines(path) if path.exists() else ():
            if not _is_torn(line) and keep(row := _parse(path, number, line, schema)):
                self._offsets[row.id] = offset
        self.sort()

    def __contains__(self, name: str) -> bool:
        return name in self._offsets

    def add(self, row: E) -> None:
        try:
            with self._path.open("ab") as file:
                self._offsets[row.id] = file.tell()
                file.write(as_line(row))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise ToolFailure(
                f"cannot write {self._path}: {error.strerror}. The same command will resume"
            ) from error

    def sort(self) -> None:
        """Rewrite the file as its rows in order of id, whatever order they came in."""
        offsets: dict[str, int] = {}

        def lines() -> Iterator[bytes]:
            written = 0
            with self._path.open("rb") as file:
                for name, offset in sorted(self._offsets.items()):
                    file.seek(offset)
                    line = file.readline().decode("utf-8-sig").strip().encode() + b"\n"
                    offsets[name], written = written, written + len(line)
                    yield line

        write_atomic(self._path, lines() if self._offsets else b"")
        self._offsets = offsets


@contextmanager
def open_journal(path: Path, schema: type[E], keep: Callable[[E], bool]) -> Iterator[Journal[E]]:
    """Take up `path` where the last run left it, without the rows that `keep` refuses."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise BadInput(f"cannot write {path}: {path.parent} is not a folder") from None
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"another run is writing {path}") from None
        journal = Journal(path, schema, keep)
        yield journal
        journal.sort()


def _lines(path: Path) -> Iterator[tuple[int, int, bytes]]:
    """The number, offset and bytes of each line that is not blank."""
    try:
        with path.open("rb") as file:
            offset = 0
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
                if len(line) > MAX_LINE_BYTES:
                    raise BadInput(f"{path}, line {number}: longer than {MAX_LINE_BYTES >> 20} MiB")
                if line.decode("utf-8-sig", "replace").strip():
                    yield number, offset, line
                offset += len(line)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error


def _parse(path: Path, number: int, line: bytes, schema: type[Row]) -> Row:
    try:
        return schema.model_validate_json(line.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text: see line {number}") from None
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            raise BadInput(f"{path}, line {number}: this line is not one JSON object") from None
        field = ".".join(map(str, first["loc"]))
        fault = "this vcot-lift does not read that version" if field == "format" else first["msg"]
        raise BadInput(": ".join(filter(None, [f"{path}, line {number}", field, fault]))) from None


def _is_torn(line: bytes) -> bool:
    """Whether this is the start of a row that a crash or a full disk cut short."""
    if line.endswith(b"\n") or not b'{"format"'.startswith(line[:9]):
        return False
    try:
        json.loads(line)
    except ValueError:
        return True
    except RecursionError:  # no row of ours nests so deep
        pass
    return False
