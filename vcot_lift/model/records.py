"""What is kept on disk: the reply cache and the transcript."""

import hashlib
import json
import threading
from contextlib import suppress
from pathlib import Path

from vcot_lift.errors import ToolFailure, VcotError
from vcot_lift.files import cache_folder, read_text, write_atomic

CACHE_VERSION = 1
TRANSCRIPT_VERSION = 1


class CachedReply:
    """The place of one request's reply. A cache that cannot be read or written only costs a request."""

    def __init__(self, request: object) -> None:
        digest = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
        self._path = cache_folder() / f"replies-v{CACHE_VERSION}" / f"{digest}.json"

    def read(self) -> str | None:
        with suppress(VcotError):
            return read_text(self._path)
        return None

    def write(self, reply: str) -> None:
        with suppress(VcotError):
            write_atomic(self._path, reply)


class Transcript:
    """A JSON Lines file that is only ever added to."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._append("")  # A bad path should fail before any tokens are spent.

    def add(self, **entry: object) -> None:
        self._append(json.dumps({"version": TRANSCRIPT_VERSION, **entry}) + "\n")

    def _append(self, text: str) -> None:
        try:
            with self._lock, self._path.open("a", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise ToolFailure(f"cannot write {self._path}: {error.strerror}") from error
