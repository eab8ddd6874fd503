"""Reading the user's files exactly, and writing them whole or not at all."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from vcot_lift.errors import BadInput, ToolFailure

MAX_TEXT_BYTES = 256 * 2**20
MAX_SOURCE_BYTES = 8 * 2**20  # Rust takes about a hundred times its size once it is read as tokens


def read_text(path: Path, *, limit: int | None = None) -> str:
    """The text of a UTF-8 file, with its BOM and line ends as they are."""
    limit = limit or (MAX_SOURCE_BYTES if path.suffix == ".rs" else MAX_TEXT_BYTES)
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    if len(data) > limit:
        raise BadInput(f"{path} is larger than the limit of {limit:,} bytes")
    if b"\0" in data:
        raise BadInput(f"{path} is not UTF-8 text: it holds a NUL byte")
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path} is not UTF-8 text: see line {line}") from error
    if not text.lstrip("\ufeff \t\r\n"):
        raise BadInput(f"{path} is empty")
    return text


def write_atomic(path: Path, content: str | bytes | Iterable[bytes]) -> None:
    """Write a file so that a reader, or a crash, finds the old content or the new and nothing else.

    Missing folders are made. An existing file keeps its mode, and a symbolic link stays a link.
    """
    data = content.encode() if isinstance(content, str) else content
    chunks = [data] if isinstance(data, bytes) else data
    try:
        if path.exists() and not path.is_file():
            # A device or a pipe, such as /dev/stdout, has no content to lose and must not be replaced.
            path.write_bytes(b"".join(chunks))
        else:
            _replace(Path(os.path.realpath(path)), chunks)
    except BrokenPipeError:
        raise
    except OSError as error:
        wrong_path = isinstance(error, IsADirectoryError | NotADirectoryError | FileExistsError)
        raise (BadInput if wrong_path else ToolFailure)(f"cannot write {path}: {error.strerror}") from error


def cache_folder() -> Path:
    """Where results that can be recomputed are kept. It may not exist yet."""
    from platformdirs import user_cache_path

    return user_cache_path("vcot-lift")


def data_folder() -> Path:
    """Where installed tools are kept. It may not exist yet."""
    from platformdirs import user_data_path

    return user_data_path("vcot-lift")


def _replace(target: Path, chunks: Iterable[bytes]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".vcot-lift-{os.urandom(8).hex()}")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
