"""Recursion without Python's stack, for input that may nest a hundred thousand deep."""

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")

Recursion: TypeAlias = Generator["Recursion[Any]", Any, T]
"""A recursive function written as a generator: `result = yield f(x)` is its recursive call."""


def run(call: Recursion[T]) -> T:
    stack: list[Recursion[Any]] = [call]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as returned:
            stack.pop()
            result = returned.value
    return result  # type: ignore[no-any-return]
