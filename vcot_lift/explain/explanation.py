"""Explain a program: replay its proofs while their chains are read, and put the findings together."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from vcot_lift.argue.chains import build_chains
from vcot_lift.encoding.log import Query
from vcot_lift.errors import BadInput
from vcot_lift.explain import support
from vcot_lift.explain.asking import Asker, Question
from vcot_lift.explain.doubts import Doubts
from vcot_lift.explain.entries import Entries, Findings
from vcot_lift.explain.library import Library
from vcot_lift.explain.proofs import Proof
from vcot_lift.explain.reading import read_proofs
from vcot_lift.explain.records import Explanation
from vcot_lift.explain.replay import Replay
from vcot_lift.explain.verdicts import Judge
from vcot_lift.lifting.request import Request
from vcot_lift.solve.prover import Prover
from vcot_lift.toolchain.capture import Capture, load_capture
from vcot_lift.toolchain.find import Verus, find_z3
from vcot_lift.toolchain.run import Run
from vcot_lift.verus.syntax import Function


def explain_run(request: Request, line: int | None, verus: Verus | None, run: Run | None) -> Explanation:
    """`run` is that of `verus` on the crate. Without it, a stored capture is used."""
    crate, deadline, z3 = request.crate, request.deadline(run), find_z3(verus)
    library = Library(Capture.of(crate, run) if run else load_capture(crate), crate.folder)
    if run and not any(library.queries()):
        run.require_verified(crate.root)  # it did not compile
    around = None if line is None else _function_on(library, crate.root.name, line)

    def wanted(query: Query) -> bool:
        chosen = around is None or library.function(query) == (crate.root.name, around)
        return chosen and request.selects(query.function)

    proofs, with_callees = read_proofs(library, wanted)
    request.require_found(proofs)
    if around and not proofs:
        raise BadInput(f"Verus proves nothing about {around.name}, on line {line} of {crate.root}")
    errors = run.errors if run else []
    stops = support.blame(with_callees, errors, library)
    asker = Asker(verus, crate, library, deadline) if verus else None
    with ThreadPoolExecutor(1) as pool, Replay(z3, deadline) as replay, Prover(z3, deadline) as prover:
        findings = pool.submit(_investigate, proofs, with_callees, library, replay, asker)
        chains = build_chains(library, prover, wanted=wanted, progress=request.progress, opaque_only=True)
        request.progress("Judging the hints")
        entries = Entries(library, proofs, chains, findings.result())
    explanation = Explanation(
        verified=run is None or run.verified,
        errors=[error.rendered.rstrip() for error in errors],
        warnings=entries.warnings(),
        functions=entries.functions([] if request.functions or around else stops),
        hints=entries.hints(with_unchecked=not request.functions and around is None),
        obligations=entries.obligations(),
        folder=crate.folder,
        sources=entries.sources(),
    )
    return explanation if line is None else _on_line(explanation, crate.root.name, line)


def _investigate(
    proofs: list[Proof], with_callees: list[Proof], library: Library, replay: Replay, asker: Asker | None
) -> Findings:
    """Doubt and trust may come from the functions that `proofs` call."""
    for proof in with_callees:
        support.trace(proof, replay)
    support.spread_doubt(with_callees, replay)
    findings, questions = Findings({}, {}, {}), list[Question]()
    for proof in proofs:
        verdicts, open_questions = Judge(proof, replay, Doubts(proof, library)).verdicts()
        findings.verdicts.update(verdicts)
        questions += open_questions
        findings.contradictions[proof] = causes = support.contradiction(proof, replay)
        findings.dead_ends[proof] = {} if causes else support.dead_ends(proof, replay)
    for hint, can_go in asker.can_go(questions).items() if asker else ():
        findings.verdicts[hint] = "removable" if can_go else "used"
    return findings


def _function_on(library: Library, file: str, line: int) -> Function:
    if file not in library.capture.sources or not file.endswith(".rs"):
        raise BadInput("--line needs a file; for a package, use --function")
    source = library.source(file)
    for function in source.functions:
        if source.line(function.start) <= line <= source.line(function.end):
            return function
    raise BadInput(f"line {line} of {library.folder / file} is in no function")


def _on_line(whole: Explanation, file: str, line: int) -> Explanation:
    """The obligations on a line. Where there is none, as on a precondition, those that rest on it."""
    there = [o for o in whole.obligations if o.is_on(file, line) or o.checked_at == line]
    there = there or [o for o in whole.obligations if any(cited.is_on(file, line) for cited in o.rests_on)]
    return replace(whole, obligations=there, hints=[hint for hint in whole.hints if hint.is_on(file, line)])
