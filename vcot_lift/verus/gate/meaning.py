"""Comparing what Verus compiled, in which no alias, macro or inferred type can hide.

Added proof must leave each contract and each act of the author's code as it was, and must not reach
anything from which every claim follows.
"""

import time
from collections.abc import Container, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from vcot_lift.encoding.compiled import Act, CompiledFunction, claims
from vcot_lift.solve.session import Solver
from vcot_lift.toolchain.find import find_z3
from vcot_lift.verus.gate.words import UNSOUND

Functions = Mapping[str, CompiledFunction]

_REFUTATION_RLIMIT = 500_000
_REFUTATION_SECONDS = 60
_EFFECTS = {
    "binding": "settles the type of the executable variable `{}`",
    "operation": "settles a type or a precondition in executable code",
    "jump": "skips some of the author's code",
    "assignment": "assigns to the author's `{}`",
    "update": "calls `{}`, which spends or updates tracked state",
    "assumption": "is trusted, not proved: Verus reads it as `assume`",
}


class Change(NamedTuple):
    """Its line is in the version with more proof."""

    file: str
    line: int
    reason: str


def changes(less: Functions, more: Functions, restated: Container[str] = ()) -> Iterator[Change]:
    """What the proof that only `more` has does besides proving. `restated` functions may gain a contract."""
    for old, new in _edited(less, more):
        if old is None:
            acts = [act for act in new.acts if act.kind == "assumption"]
        elif old.contract != new.contract and new.name not in restated:
            yield Change(new.file, new.line, f"the proof changes the specification of `{new.name}`")
            continue
        else:
            acts = list(_differences(old, new))
        for act in acts:
            yield Change(new.file, act.line, "the proof " + _EFFECTS[act.kind].format(act.subject))


def new_trust(
    before: Functions, after: Functions, *, was_verified: bool, all_proved: bool
) -> Iterator[Change]:
    """What added text reaches that proves anything. Without `all_proved`, Verus skipped some lemmas."""
    for old, new in _edited(before, after):
        added = new.references - old.references if old else new.references
        reached_by = {path: ref for ref in added for path in _reached(ref, after, not was_verified)}
        for path, reference in reached_by.items():
            is_unsound = path.startswith("vstd::") and path.rpartition("::")[2] in UNSOUND
            # A function that Verus accepts already can gain nothing from what it rests on.
            if is_unsound and not (was_verified and old and path in _reached(old.path, before, False)):
                yield Change(
                    new.file, new.line_of(reference), f"the proof rests on `{path}`, which is unsound"
                )
        lemmas = [
            lemma
            for path in reached_by
            if (lemma := after.get(path))
            and not path.startswith("vstd::")
            and lemma.mode == "proof"
            and (lemma.is_trusted or not all_proved)
        ]
        if lemmas and _is_contradictory(claims(lemmas)):
            guilty = [lemma for lemma in lemmas if _is_contradictory(claims([lemma]))][:1] or lemmas
            names = " with ".join(f"`{lemma.path}`" for lemma in guilty)
            line = new.line_of(reached_by[guilty[0].path])
            yield Change(
                new.file, line, f"the proof rests on {names}, which proves anything, as `admit` does"
            )


def _edited(before: Functions, after: Functions) -> list[tuple[CompiledFunction | None, CompiledFunction]]:
    """The functions that differ, and then the new ones, whose faults are better blamed on their callers."""
    return [
        *(
            (before[path], new)
            for path, new in after.items()
            if path in before and not before[path].is_same(new)
        ),
        *((None, new) for path, new in after.items() if path not in before and not path.startswith("vstd::")),
    ]


def _differences(old: CompiledFunction, new: CompiledFunction) -> Iterator[Act]:
    awaited = old.acts[::-1]
    for act in new.acts:
        if awaited and act == awaited[-1]:
            awaited.pop()
        elif not (act.names_tail or (act.kind == "assignment" and act.subject not in old.variables)):
            yield act
            return
    for act in awaited[-1:]:
        yield Act(act.kind, act.subject, line=new.line)


def _reached(start: str, functions: Functions, triggered: bool) -> dict[str, None]:
    """What a mention of `start` brings into a proof, short of vstd's insides. `triggered` adds broadcasts."""
    broadcasts = [f for f in functions.values() if not f.path.startswith("vstd::") and f.is_broadcast]
    reached: dict[str, None] = {}
    pending = [start]
    while pending:
        if (path := pending.pop()) in reached:
            continue
        reached[path] = None
        # The log does not say what a group holds, or what a module broadcasts.
        if not path.startswith("vstd::"):
            pending += functions[path].references if path in functions else [f.path for f in broadcasts]
        pending += [f.path for f in broadcasts if triggered and path in f.references]
    return reached


@lru_cache(maxsize=64)
def _is_contradictory(script: str) -> bool:
    with (
        Solver(find_z3(None), time.monotonic() + _REFUTATION_SECONDS) as solver,
        solver.session([script], "models") as session,
    ):
        return session.check(budget=_REFUTATION_RLIMIT).proved
