"""Reading the user's files exactly, and writing them whole or not at all."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vcot_lift.errors import BadInput, ToolFailure

MAX_TEXT_BYTES = 256 * 2**20
MAX_SOURCE_BYTES = 8 * 2**20  # Rust takes about a hundred times its size once it is read as tokens
PRIVATE = 0o600
_MOST_LINKS = 40

Content = str | bytes | Iterable[bytes]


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


def head(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def write_atomic(path: Path, content: Content, mode: int = 0o777) -> None:
    """Write a file so that a reader, or a crash, finds the old content or the new and nothing else.

    Missing folders are made, and a symbolic link stays a link. The file gets no permission outside `mode`.
    Whether a user's file may be written at all is for `outputs` to say.
    """
    if is_stream(path):
        append(path, b"".join(chunks_of(content)), mode)
    else:
        with drafted(path, content, mode) as draft:
            draft.replace(real(path))


@contextmanager
def drafted(path: Path, content: Content, mode: int) -> Iterator[Path]:
    """A file that is ready to be renamed to `real(path)`, with no more permissions than that has."""
    target = real(path)
    draft = target.with_name(f".vcot-lift-{os.urandom(8).hex()}")
    with _writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 & mode), "wb") as file:
                with suppress(FileNotFoundError):
                    draft.chmod(target.stat().st_mode & mode)
                file.writelines(chunks_of(content))
                file.flush()
                os.fsync(file.fileno())
            yield draft
        finally:
            draft.unlink(missing_ok=True)


def append(path: Path, data: bytes, mode: int) -> None:
    """Add to a file, which is made with `mode` if it is missing, or to a stream."""
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        # Opening a descriptor by its name would lose its place in the file that the shell gave it.
        number, flags = _descriptor(path), os.O_WRONLY | os.O_CREAT | os.O_APPEND
        with os.fdopen(
            os.open(path, flags, 0o666 & mode) if number is None else os.dup(number), "wb"
        ) as file:
            file.write(data)
            if not is_stream(path):
                file.flush()
                os.fsync(file.fileno())


def is_stream(path: Path) -> bool:
    """Whether it is a device, a pipe or an open descriptor such as /dev/stdout. These are never replaced."""
    return _descriptor(path) is not None or (path.exists() and not (path.is_file() or path.is_dir()))


def mode_of(sources: Iterable[Path]) -> int:
    """The most permissions for what is made from `sources`: none for those who cannot read them all."""
    mode = 0o777
    for source in sources:
        with suppress(OSError):
            found = source.stat()
            if not found.st_mode & stat.S_IROTH:
                mode &= 0o770 if found.st_mode & stat.S_IRGRP and found.st_gid == os.getegid() else 0o700
    return mode


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def chunks_of(content: Content) -> Iterable[bytes]:
    return (
        [content.encode()]
        if isinstance(content, str)
        else [content]
        if isinstance(content, bytes)
        else content
    )


def cache_folder() -> Path:
    """Where results that can be recomputed are kept. It may not exist yet."""
    from platformdirs import user_cache_path

    return user_cache_path("vcot-lift")


def data_folder() -> Path:
    """Where installed tools are kept. It may not exist yet."""
    from platformdirs import user_data_path

    return user_data_path("vcot-lift")


def _descriptor(path: Path) -> int | None:
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and real(path.parent) == real(Path("/dev/fd")):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        wrong_path = isinstance(error, IsADirectoryError | NotADirectoryError | FileExistsError)
        raise (BadInput if wrong_path else ToolFailure)(f"cannot write {path}: {error.strerror}") from error
