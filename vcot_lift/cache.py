"""Results that can be recomputed. A cache that cannot be read or written only costs time."""

import hashlib
import json
from contextlib import suppress

from vcot_lift.errors import VcotError
from vcot_lift.files import cache_folder, read_text, write_atomic


def digest(content: object) -> str:
    """Stored datasets hold these, as keys and groups, so the encoding must never change."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=repr).encode()).hexdigest()


class Cached:
    """The place of one result. The name of its `shelf` holds the version of its format."""

    def __init__(self, shelf: str, key: object) -> None:
        self._path = cache_folder() / shelf / f"{digest(key)}.json"

    def read(self) -> str | None:
        with suppress(VcotError):
            return read_text(self._path)
        return None

    def write(self, text: str) -> None:
        with suppress(VcotError):
            write_atomic(self._path, text)
