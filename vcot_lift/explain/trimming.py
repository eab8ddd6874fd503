"""Trim a program: Z3 chooses the hints that can go together, and the gate confirms that they can."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from vcot_lift.explain import support
from vcot_lift.explain.asking import by_file, texts_without
from vcot_lift.explain.doubts import Doubts
from vcot_lift.explain.library import Library
from vcot_lift.explain.proofs import Ground
from vcot_lift.explain.reading import read_proofs
from vcot_lift.explain.records import FORMAT
from vcot_lift.explain.replay import Replay
from vcot_lift.explain.verdicts import Judge
from vcot_lift.files import read_text
from vcot_lift.lifting.request import Request
from vcot_lift.toolchain.capture import Capture
from vcot_lift.toolchain.find import Verus, find_z3
from vcot_lift.toolchain.run import Crate, Run
from vcot_lift.verus.gate import Edit, check_removal, check_trim
from vcot_lift.verus.syntax import Source, Span
from vcot_lift.verus.syntax.hints import HintKind, cuts, without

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
    """A program without the hints that it can spare. It has passed the gate."""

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
            judges.append(judge := Judge(proof, replay, Doubts(proof, library)))
            chosen += judge.dispensable()
            cost_before += judge.cost()
        request.progress("Confirming with Verus")
        gone = set(_confirmed(chosen, library, request.crate, verus, run, deadline))
        cost_after = sum(judge.cost(gone) for judge in judges)
    hints = [hint for proof in proofs for hint in proof.hints]
    removed = sorted((hint for hint in hints if hint.goes_with(gone)), key=lambda hint: hint.at)
    files = texts_without(by_file(gone), library)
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
    chosen: list[Ground], library: Library, crate: Crate, verus: Verus, original: Run, deadline: float
) -> list[Ground]:
    """Those of the chosen hints whose removal passes the gate: nearly always all, else found by halving."""
    gone: list[Ground] = []
    pending = [chosen] if chosen else []
    while pending:
        batch = pending.pop()
        edits, spans = _edits(gone + batch, library)
        timeout = deadline - time.monotonic()
        verdict = check_trim(verus, crate, edits, spans, original=original, timeout=timeout)
        if verdict.passed:
            gone += batch
        elif verdict.run is None and batch != (plain := [h for h in batch if _is_only_proof(h, library)]):
            pending += [plain] if plain else []  # tokens alone tell, which spares the runs of halving
        elif half := len(batch) // 2:
            pending += [batch[:half], batch[half:]]
    return gone


def _is_only_proof(hint: Ground, library: Library) -> bool:
    (edit,), spans = _edits([hint], library)
    return check_removal(edit.original, edit.candidate, spans[edit.path]) is None


def _edits(gone: list[Ground], library: Library) -> tuple[list[Edit], dict[Path, list[Span]]]:
    edits, spans = list[Edit](), dict[Path, list[Span]]()
    for file, hints in by_file(gone).items():
        path, source = library.folder / file, library.source(file)
        # A match arm that goes leaves braces, so the gate is shown the original with those around it.
        text, spans[path] = source.text, []
        for (start, end), filler in cuts(source, hints):
            start, end = (at + len(text) - len(source.text) for at in (start, end))
            text = text[:start] + filler[:1] + text[start:end] + filler[1:] + text[end:]
            spans[path].append(Span(start + bool(filler), end + bool(filler)))
        edits.append(Edit(path, source if text == source.text else Source(text), without(source, hints)))
    return edits, spans


def _lines(texts: dict[Path, str]) -> int:
    return sum(text.count("\n") + (not text.endswith("\n")) for text in texts.values())
