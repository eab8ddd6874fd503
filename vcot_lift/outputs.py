"""What we may write over.

We replace or delete only the one file that an option names, or what we wrote and the user has not changed
since. We never write over an input, except that a program may be edited in place if it is still as we
read it. All else is refused by name. No output is more readable than the inputs that it comes from.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from vcot_lift.errors import BadInput
from vcot_lift.files import Content, append, chunks_of, drafted, is_stream, mode_of, real, write_atomic

LEDGER = ".vcot-lift-written"


class Inputs:
    """The files that a command reads, as they are when it starts."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._began = time.time_ns()
        self._digests = {real(path): _digest(path) for path in paths if path.is_file()}

    def include(self, paths: Iterable[Path]) -> None:
        """Add the files that only the compiler could name."""
        for path in set(map(real, paths)) - self._digests.keys():
            self._digests[path] = _digest(path) if path.stat().st_ctime_ns < self._began else "changed"

    @property
    def mode(self) -> int:
        return mode_of(self._digests)

    def check(self, *named: Path | None, output: Path | None = None, edited: Path | None = None) -> None:
        """Refuse what options name, before any work is done. Only `output` may be the program `edited`."""
        paths = [path for path in (*named, output) if path]
        for path in paths:
            if not (path is output and edited and real(path) == real(edited)):
                self._refuse_input(path)
            if path is not output and real(path).suffix == ".rs":
                raise BadInput(f"cannot write {path}: only a program goes into a .rs file")
            if path is not output and path.is_dir():
                raise BadInput(f"cannot write {path}: it is a folder")
            if not path.parent.is_dir():
                raise BadInput(f"cannot write {path}: there is no folder {path.parent}")
            if not is_stream(path) and sum(real(path) == real(other) for other in paths) > 1:
                raise BadInput(f"two options name {path}, and each needs a file of its own")

    def write(self, path: Path, content: Content, *, origin: Path | None = None) -> None:
        """Write the file that an option names. It may be the input `origin`, of which this is an edit."""
        if origin and real(path) == real(origin):
            self.require_unchanged([origin])
            write_atomic(path, content)
        else:
            self._refuse_input(path)
            write_atomic(path, content, self.mode)

    def write_tree(self, folder: Path, origins: Mapping[str, Path], texts: Mapping[Path, str]) -> None:
        """Put each input of `origins` into `folder` under its name, with its new text if it has one."""
        copies = {name: path for name, path in origins.items() if real(folder / name) != real(path)}
        edited = [path for name, path in origins.items() if name not in copies and path in texts]
        self.require_unchanged(edited)
        for name in copies:
            self._refuse_input(folder / name)
        Folder(folder, self.mode).update({n: texts.get(p) or p.read_bytes() for n, p in copies.items()})
        for path in edited:
            self.write(path, texts[path], origin=path)

    def require_unchanged(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if _digest(path) != self._digests.get(real(path)):
                raise BadInput(f"{path} was changed during the run, so nothing was written; run it again")

    def _refuse_input(self, path: Path) -> None:
        if path.is_file() and any(other.exists() and path.samefile(other) for other in self._digests):
            raise BadInput(f"that would overwrite {path}, which is an input of this command")


class Folder:
    """A folder that we fill. Its ledger lists the digest of all that we have put there, by name."""

    def __init__(self, path: Path, mode: int) -> None:
        self.path, self.mode = path, mode
        self._ledger: dict[str, set[str]] = {}
        with suppress(FileNotFoundError, NotADirectoryError), (path / LEDGER).open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):  # a crash may have cut it
                    name, digest = json.loads(line)
                    self._ledger.setdefault(name, set()).add(digest)

    def __contains__(self, name: str) -> bool:
        return name in self._ledger

    def has_noted(self, name: str, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() in self._ledger.get(name, ())

    def note(self, name: str, content: bytes) -> None:
        """Remember a part of a file, or anything else about the folder."""
        self._note(name, hashlib.sha256(content).hexdigest())

    def adopt(self, name: str, content: Content | None = None) -> None:
        """Count as ours a file from before there was a ledger: as it is, or only if it holds `content`."""
        digest = "" if name in self else _digest(self.path / name)
        if digest and (content is None or digest == _digest_of(content)):
            self._note(name, digest)

    def require_ours(self, names: Iterable[str]) -> None:
        for name in names:
            path = self.path / name
            if not Path(os.path.normpath(path.absolute())).is_relative_to(
                os.path.normpath(self.path.absolute())
            ):
                raise BadInput(f"cannot write {path}: it is outside {self.path}")
            if os.path.lexists(path) and _digest(path) not in self._ledger.get(name, ()):
                raise self.refusal(path)

    @staticmethod
    def refusal(what: object) -> BadInput:
        return BadInput(
            f"{what} was not written by vcot-lift, or was changed since: move it, or choose another --output"
        )

    def update(self, contents: Mapping[str, Content | None]) -> None:
        """Write these files, and delete those without content. If one is refused, none is touched."""
        with ExitStack() as stack:
            drafts = {
                name: stack.enter_context(drafted(self.path / name, content, self.mode))
                for name, content in contents.items()
                if content is not None
            }
            new = {name: _digest(draft) for name, draft in drafts.items()}
            same = {name for name in new if new[name] == _digest(self.path / name)}
            self.require_ours(name for name in contents if name not in same)
            for name in contents:
                path = self.path / name
                if name not in drafts:
                    path.unlink(missing_ok=True)
                    continue
                self._note(name, new[name])  # first, so that after a crash either content is known as ours
                if name not in same or drafts[name].stat().st_mode != path.stat().st_mode:
                    drafts[name].replace(real(path))

    def _note(self, name: str, digest: str) -> None:
        if digest not in self._ledger.setdefault(name, set()):
            append(self.path / LEDGER, f"\n{json.dumps([name, digest])}".encode(), self.mode)
            self._ledger[name].add(digest)


def _digest(path: Path) -> str:
    """Empty unless it is a file that can be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def _digest_of(content: Content) -> str:
    digest = hashlib.sha256()
    for chunk in chunks_of(content):
        digest.update(chunk)
    return digest.hexdigest()
