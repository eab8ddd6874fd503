"""Trim a program: Z3 chooses the hints that can go together, and Verus confirms that they can."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from vcot_lift.explain import support
from vcot_lift.explain.library import Library
from vcot_lift.explain.proofs import Ground
from vcot_lift.explain.reading import read_proofs
from vcot_lift.explain.records import FORMAT
from vcot_lift.explain.replay import Replay
from vcot_lift.explain.verdicts import Judge
from vcot_lift.files import read_text
from vcot_lift.lifting.request import Request
from vcot_lift.verus.capture import Capture
from vcot_lift.verus.hints import HintKind, without
from vcot_lift.verus.run import Run, run_verus
from vcot_lift.verus.toolchain import Verus, find_z3

_SHARE_FOR_SEARCH = 0.5  # the rest of the time is kept for Verus


@dataclass(frozen=True)
class Removed:
    """A hint, by its place in the original."""

    file: str
    line: int
    kind: HintKind
    text: str


@dataclass(frozen=True)
class Size:
    """`cost` is what Z3's replay of the chosen functions takes, in its resource units."""

    hints: int
    lines: int
    cost: int


@dataclass(frozen=True)
class Trim:
    """A program without the hints that it can spare. Verus has verified it."""

    removed: list[Removed]
    before: Size
    after: Size
    files: dict[Path, str]  # the new text of each file that lost hints
    sources: list[Path]  # every file of the crate
    request: Request = field(repr=False)

    @property
    def text(self) -> str:
        """The trimmed text of the file that was named."""
        root = self.request.crate.root
        return self.files.get(root) or read_text(root)

    def as_record(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "format": FORMAT,
            "before": asdict(self.before),
            "after": asdict(self.after),
            "removed": list(map(asdict, self.removed)),
            "files": {str(path): text for path, text in self.files.items()},
        }


def trim_run(request: Request, verus: Verus, run: Run) -> Trim:
    """`run` is the one in which `verus` verified the crate."""
    crate, deadline, search_ends = (
        request.crate,
        request.deadline(run),
        request.deadline(run, _SHARE_FOR_SEARCH),
    )
    library = Library(Capture.of(crate, run), crate.folder)
    proofs, _ = read_proofs(library, lambda query: request.selects(query.function))
    request.require_found(proofs)
    with Replay(find_z3(verus), search_ends) as replay:
        judges, chosen, cost_before = [], [], 0
        for proof in proofs:
            request.progress(f"Trimming {proof.name}")
            if proof.hints:
                support.trace(proof, replay)
            judges.append(judge := Judge(proof, replay))
            chosen += judge.dispensable()
            cost_before += judge.cost()
        request.progress("Confirming with Verus")
        gone = set(_confirmed(chosen, library, request, verus, deadline))
        cost_after = sum(judge.cost(gone) for judge in judges)
    hints = [hint for proof in proofs for hint in proof.hints]
    removed = sorted((hint for hint in hints if hint.goes_with(gone)), key=lambda hint: hint.at)
    files = _texts(gone, library)
    sources = [crate.folder / file for file in library.capture.sources]
    originals = {path: read_text(path) for path in sources if path.suffix == ".rs" or path == crate.root}
    return Trim(
        [Removed(h.at.file, h.at.line, h.hint.kind, library.text(h.at)) for h in removed if h.hint],
        Size(len(hints), _lines(originals), cost_before),
        Size(len(hints) - len(removed), _lines(originals | files), cost_after),
        files,
        sources,
        request,
    )


def _confirmed(
    chosen: list[Ground], library: Library, request: Request, verus: Verus, deadline: float
) -> list[Ground]:
    """Those of the chosen hints that Verus can do without: nearly always all, else found by halving."""
    gone: list[Ground] = []
    pending = [chosen] if chosen else []
    while pending:
        batch = pending.pop()
        texts = _texts(gone + batch, library)
        if run_verus(verus, request.crate, texts=texts, timeout=deadline - time.monotonic()).verified:
            gone += batch
        elif half := len(batch) // 2:
            pending += [batch[:half], batch[half:]]
    return gone


def _texts(gone: Collection[Ground], library: Library) -> dict[Path, str]:
    return {
        library.folder / file: without(
            library.source(file), [g.hint for g in gone if g.hint and g.at.file == file]
        )
        for file in dict.fromkeys(ground.at.file for ground in gone)
    }


def _lines(texts: dict[Path, str]) -> int:
    return sum(text.count("\n") + (not text.endswith("\n")) for text in texts.values())
