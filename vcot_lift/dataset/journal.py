"""JSON Lines files of any size: reading them, writing them whole, and adding to them safely."""

import fcntl
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from vcot_lift.errors import BadInput, ToolFailure
from vcot_lift.files import append, is_stream, write_atomic
from vcot_lift.outputs import Folder

MAX_LINE_BYTES = 64 * 2**20

Row = TypeVar("Row", bound=BaseModel)


class JournalRow(BaseModel):
    """A row of a journal. `key` is the digest of all that the row was made from."""

    format: Literal[1] = 1
    id: str
    key: str = ""


E = TypeVar("E", bound=JournalRow)


def read_rows(path: Path, schema: type[Row]) -> Iterator[Row]:
    """The rows, one at a time. A line that is not one is `BadInput`."""
    for number, _, line in _lines(path):
        yield _parse(path, number, line, schema)


def earlier_rows(path: Path, schema: type[Row]) -> Iterator[Row]:
    """The rows that an earlier run left, if there was one."""
    return (_parse(path, number, line, schema) for number, _, line in _whole_lines(path))


def write_rows(path: Path, rows: Iterable[BaseModel], mode: int = 0o777) -> None:
    write_atomic(path, map(as_line, rows), mode)


def as_line(row: BaseModel) -> bytes:
    # Escaped to ASCII, since some readers also end a line at U+2028.
    return json.dumps(row.model_dump(mode="json")).encode() + b"\n"


class Journal(Generic[E]):
    """A file with at most one row for each id, at every moment. Only offsets are held in memory."""

    def __init__(self, folder: Folder, name: str, schema: type[E], keep: Callable[[E], bool]) -> None:
        self._folder, self._path = folder, folder.path / name
        self._offsets: dict[str, int] = {}
        predates_ledger = not folder.has_noted(name, b"")
        for number, offset, line in _whole_lines(self._path):
            row = _parse(self._path, number, line, schema)
            if (
                predates_ledger
                and row.key
                and json.loads(line) == row.model_dump(mode="json", exclude_unset=True)
            ):
                folder.note(name, _as_written(line))
            if keep(row):
                self._offsets[row.id] = offset
            elif not folder.has_noted(name, _as_written(line)):
                raise folder.refusal(f"line {number} of {self._path}")
        folder.note(name, b"")
        self.sort()

    def __contains__(self, name: str) -> bool:
        return name in self._offsets

    def add(self, row: E) -> None:
        self._offsets[row.id], line = self._path.stat().st_size, as_line(row)
        try:
            self._folder.note(self._path.name, line)
            append(self._path, line, self._folder.mode)
        except ToolFailure as error:
            raise ToolFailure(f"{error}. The same command will resume") from error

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

        write_atomic(self._path, lines() if self._offsets else b"", self._folder.mode)
        self._offsets = offsets


@contextmanager
def open_journal(
    folder: Folder, name: str, schema: type[E], keep: Callable[[E], bool]
) -> Iterator[Journal[E]]:
    """Take up a file where the last run left it, without the rows that `keep` refuses."""
    if is_stream(path := folder.path / name):
        raise BadInput(f"cannot write {path}: only a file can be resumed from")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise BadInput(f"cannot write {path}: {path.parent} is not a folder") from None
    with path.with_name(f".{path.name}.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"another run is writing {path}") from None
        journal = Journal(folder, name, schema, keep)
        yield journal
        journal.sort()


def _as_written(line: bytes) -> bytes:
    return json.dumps(json.loads(line)).encode() + b"\n"


def _whole_lines(path: Path) -> Iterator[tuple[int, int, bytes]]:
    return (found for found in (_lines(path) if path.exists() else ()) if not _is_torn(found[2]))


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
