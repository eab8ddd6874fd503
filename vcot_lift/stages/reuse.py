"""Take the steps of unchanged functions from a crate's last lift. They pass the gate again with the rest."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property

from vcot_lift import __version__
from vcot_lift.cache import Cached, digest
from vcot_lift.chain.chains import OUT_OF_TIME
from vcot_lift.chain.lifter import Chain
from vcot_lift.decompile.program import Program
from vcot_lift.smt.log import Query
from vcot_lift.stages.draft import Draft
from vcot_lift.stages.pieces import Lifted, Piece, compose
from vcot_lift.stages.report import Summary, summarise
from vcot_lift.stages.request import Request
from vcot_lift.verus.gate import Edit
from vcot_lift.verus.syntax import Function, Source

_SHELF = "lifts-v1"


@dataclass(frozen=True)
class _Entry:
    piece: Piece
    summary: Summary


@dataclass(frozen=True)
class Whole:
    edits: list[Edit]
    summary: Summary
    entries: dict[Function, _Entry]


class LastLift:
    def __init__(self, program: Program, request: Request, z3: str) -> None:
        self._program = program
        crate, tools = request.crate, [__version__, program.capture.verus_version, z3]
        self._stored = Cached(_SHELF, [str(crate.root.resolve()), crate.args, request.detail, tools])
        self._sources = {
            file: program.source(file) for file in program.capture.sources if file.endswith(".rs")
        }
        stored = _read(self._stored.read())
        self.entries = {f: stored[key] for f, key in self._keys.items() if key in stored}

    def lacks(self, query: Query) -> bool:
        found = self._program.function(query)
        return found is None or found[1] not in self.entries

    def renewed(self, draft: Draft, accepts: Callable[[list[Edit]], bool]) -> Whole | None:
        """The known functions with a draft of the others. Unless that is accepted, all are forgotten."""
        whole = self._completed(draft)
        if whole and accepts(whole.edits):
            self._store(whole)
            return whole
        self.entries.clear()
        return None

    def keep(self, draft: Draft) -> None:
        """Store a confirmed draft, if its functions go back together into the same bytes."""
        whole = self._completed(draft)
        if whole and {edit.text for edit in whole.edits} == {edit.text for edit in draft.edits.values()}:
            self._store(whole)

    def _completed(self, draft: Draft) -> Whole | None:
        """None if the draft is not worth keeping."""
        if not _is_finished(draft) or any(edit.check_tokens() for edit in draft.edits.values()):
            return None
        entries = self.entries | self._entries(draft)
        pieces = {function: entry.piece for function, entry in entries.items()}
        edits = (Edit(self._program.folder / f, s, compose(s, pieces)) for f, s in self._sources.items())
        summaries = [summarise(draft.chains, "verified"), *(entry.summary for entry in self.entries.values())]
        return Whole(
            [edit for edit in edits if edit.text != edit.original.text], Summary.total(summaries), entries
        )

    def _store(self, whole: Whole) -> None:
        self._stored.write(json.dumps({self._keys[f]: asdict(entry) for f, entry in whole.entries.items()}))

    def _entries(self, draft: Draft) -> dict[Function, _Entry]:
        chains: dict[tuple[str, Function], list[Chain]] = {}
        for chain in draft.chains:
            if found := self._program.function(chain.obligation.query):
                chains.setdefault(found, []).append(chain)
        lifted = {f: Lifted(e.original, e.candidate) for f, e in draft.edits.items()}
        return {
            function: _Entry(
                lifted[file].piece(function)
                if file in lifted
                else Piece(_text(self._sources[file], function)),
                summarise(own, "verified"),
            )
            for (file, function), own in chains.items()
        }

    @cached_property
    def _keys(self) -> dict[Function, str]:
        """A function's proof rests on its text, the contracts that it names, and what all functions see."""
        shared: list[str] = []
        contracts: dict[str, list[str]] = {}
        for source in self._sources.values():
            copied = 0
            for function in source.functions:
                if function.mode != "spec" and function.braces:
                    contract = source.text[function.start : function.braces.start]
                    contracts.setdefault(function.name, []).append(contract)
                    shared += [
                        source.text[copied : function.start].strip(),
                        contract * ("broadcast" in contract),
                    ]
                    copied = function.end
            shared.append(source.text[copied:].strip())
        background = digest("".join(shared))

        def key(file: str, function: Function) -> str:
            text = _text(self._sources[file], function)
            named = [contracts.get(word) for word in sorted(set(re.findall(r"\w+", text)))]
            return digest([background, file, function.module, text, named])

        return {f: key(file, f) for file, source in self._sources.items() for f in source.functions}


def _is_finished(draft: Draft) -> bool:
    """Whether more time would have changed nothing."""
    reasons = (why for chain in draft.chains for why in (chain.skipped, *(f.why for f in chain.facts)))
    return OUT_OF_TIME not in reasons


def _text(source: Source, function: Function) -> str:
    return source.text[function.start : function.end]


def _read(text: str | None) -> dict[str, _Entry]:
    with suppress(ValueError, TypeError, KeyError, AttributeError):  # a damaged cache is an empty one
        return {
            key: _Entry(
                Piece(str(entry["piece"]["text"]), tuple(map(str, entry["piece"]["lemmas"]))),
                Summary.total([Summary(**entry["summary"])]),
            )
            for key, entry in json.loads(text or "{}").items()
        }
    return {}
