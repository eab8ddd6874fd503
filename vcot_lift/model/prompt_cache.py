"""Ordering requests so that those with a common prefix read it from the service's prompt cache.

The service can read a prefix back only once the reply to a request that holds it has begun.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from vcot_lift.cache import digest


class PromptCache:
    """Which prefixes the service has cached, and which are on their way to it."""

    def __init__(self) -> None:
        self._cached: set[str] = set()
        self._writing: set[str] = set()
        self._changed = threading.Condition()

    @contextmanager
    def turn(self, request: dict[str, Any]) -> Iterator[Callable[[], None]]:
        """Wait while another request writes this one's prefix. Yields what to call when the reply begins.

        If the writer fails before that, one of those that wait takes its place.
        """
        blocks = [*request.get("system", ()), *request["messages"][0]["content"]]
        if not (marked := [block for block in blocks if "cache_control" in block]):
            yield lambda: None
            return
        prefix = digest([marked, request.get("output_config")])

        def begun() -> None:
            with self._changed:
                self._cached.add(prefix)
                self._changed.notify_all()

        with self._changed:
            self._changed.wait_for(lambda: prefix in self._cached or prefix not in self._writing)
            self._writing.add(prefix)
        try:
            yield begun
        finally:
            with self._changed:
                self._writing.discard(prefix)
                self._changed.notify_all()
