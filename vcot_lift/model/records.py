"""The transcript of questions and replies."""

import json
import threading
from pathlib import Path

from vcot_lift.errors import BadInput
from vcot_lift.files import PRIVATE, append, head, is_stream

TRANSCRIPT_VERSION = 1
_OPENING = b'{"version": '


class Transcript:
    """A JSON Lines file that is only ever added to. It holds the user's code, so only they may read it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        if path.is_file() and not is_stream(path) and not _OPENING.startswith(head(path, len(_OPENING))):
            raise BadInput(f"{path} is not a transcript, so nothing is added to it")
        self._append("")  # A bad path should fail before any tokens are spent.

    def add(self, **entry: object) -> None:
        self._append(json.dumps({"version": TRANSCRIPT_VERSION, **entry}) + "\n")

    def _append(self, text: str) -> None:
        with self._lock:
            append(self._path, text.encode(), PRIVATE)
