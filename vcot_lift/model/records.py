"""The transcript of questions and replies."""

import json
import threading
from pathlib import Path

from vcot_lift.errors import ToolFailure

TRANSCRIPT_VERSION = 1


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
