"""Results that can be recomputed. A cache that cannot be read or written only costs time."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from vcot_lift.errors import VcotError
from vcot_lift.files import PRIVATE, cache_folder, read_text, write_atomic


def digest(content: object) -> str:
    """Stored datasets hold these, as keys and groups, so the encoding must never change."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=repr).encode()).hexdigest()


def private_shelf(name: str) -> Path:
    """A folder of the cache. It holds the user's code, so only they may enter, whoever made it."""
    for folder in (cache_folder(), cache_folder() / name):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    return folder


class Cached:
    """The place of one result. The name of its `shelf` holds the version of its format."""

    def __init__(self, shelf: str, key: object) -> None:
        self._path = cache_folder() / shelf / f"{digest(key)}.json"

    def read(self) -> str | None:
        with suppress(VcotError):
            return read_text(self._path)
        return None

    def write(self, text: str) -> None:
        with suppress(VcotError, OSError):
            private_shelf(self._path.parent.name)
            write_atomic(self._path, text, PRIVATE)
