"""Explain a program: replay its proofs while their chains are read, and put the findings together."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from vcot_lift.argue.chains import build_chains
from vcot_lift.errors import BadInput
from vcot_lift.explain.asking import Asker, Question
from vcot_lift.explain.entries import Analysis, Entries
from vcot_lift.explain.records import Explanation
from vcot_lift.explain.replay import Rechecker
from vcot_lift.explain.support import Support
from vcot_lift.explain.vacuity import Vacuity
from vcot_lift.explain.verdicts import HintJudge
from vcot_lift.lifting.report import warnings
from vcot_lift.lifting.request import Request
from vcot_lift.lifting.result import Draft
from vcot_lift.solve.session import Solver
from vcot_lift.toolchain.capture import Capture, load_capture
from vcot_lift.toolchain.find import Verus, find_z3
from vcot_lift.toolchain.run import Run
from vcot_lift.vc.callgraph import CallGraph
from vcot_lift.vc.program import Program
from vcot_lift.verus.syntax import Function


def explain_run(request: Request, line: int | None, verus: Verus | None, run: Run | None) -> Explanation:
    """`run` is that of `verus` on the crate. Without it, a stored capture is used."""
    crate, deadline = request.crate, request.deadline(run)
    program = Program(Capture.of(crate, run) if run else load_capture(crate), crate.folder)
    if run and not program.queries:
        run.require_verified(crate.root)  # it did not compile
    graph = CallGraph(program, _selected(program, request, line))
    asker = Asker(verus, crate, program, deadline) if verus else None
    with ThreadPoolExecutor(1) as pool, Solver(find_z3(verus), deadline) as solver:
        solver.callback(solver.cancel)  # or an interrupt would wait for the analysis
        analysis = pool.submit(_analyse, graph, solver, asker)
        functions = [proof.function for proof in graph.chosen]
        chains = build_chains(functions, solver, progress=request.progress, opaque_only=True)
        drafts = {function: Draft.of(function, own) for function, own in chains.items()}
        request.progress("Judging the hints")
        entries = Entries(analysis.result(), drafts.values(), is_whole=not request.functions and line is None)
    read = [drafts[p.function].result if p.function in drafts else p.function for p in graph.reached]
    explanation = Explanation(
        verified=program.capture.verified,
        errors=[error.rendered.rstrip() for error in program.capture.errors],
        warnings=entries.warnings(),
        functions=entries.functions(),
        hints=entries.hints(),
        obligations=entries.obligations(),
        folder=crate.folder,
        sources=entries.sources(),
        tool_warnings=warnings(read),
    )
    return explanation if line is None else _on_line(explanation, crate.root.name, line)


def _selected(program: Program, request: Request, line: int | None) -> list[str]:
    around = None if line is None else _function_on(program, request.crate.root.name, line)
    names = [name for name in program.queries if request.selects(name)]
    request.require_found(names)
    if around and not (names := [name for name in names if program.definition(name)[1] is around]):
        raise BadInput(f"Verus proves nothing about {around.name}, on line {line} of {request.crate.root}")
    return names


def _analyse(graph: CallGraph, solver: Solver, asker: Asker | None) -> Analysis:
    found, questions = Analysis(Support.of(graph, solver), {}, {}, {}), list[Question]()
    for proof in graph.chosen:
        with Rechecker(solver, graph) as rechecker:
            verdicts, open_questions = HintJudge(proof, found.support, rechecker).verdicts()
            vacuity = Vacuity(proof, found.support, rechecker)
            found.contradictions[proof] = causes = vacuity.contradiction()
            found.dead_ends[proof] = {} if causes else vacuity.dead_ends()
        found.verdicts.update(verdicts)
        questions += open_questions
    for hint, can_go in asker.can_go(questions).items() if asker else ():
        found.verdicts[hint] = "removable" if can_go else "used"
    return found


def _function_on(program: Program, file: str, line: int) -> Function:
    if file not in program.capture.sources or not file.endswith(".rs"):
        raise BadInput("--line needs a file; for a package, use --function")
    source = program.source(file)
    for function in source.functions:
        if source.line(function.start) <= line <= source.line(function.end):
            return function
    raise BadInput(f"line {line} of {program.folder / file} is in no function")


def _on_line(whole: Explanation, file: str, line: int) -> Explanation:
    """The obligations on a line. Where there is none, as on a precondition, those that rest on it."""
    there = [o for o in whole.obligations if o.is_on(file, line) or o.checked_at == line]
    there = there or [o for o in whole.obligations if any(cited.is_on(file, line) for cited in o.rests_on)]
    return replace(whole, obligations=there, hints=[hint for hint in whole.hints if hint.is_on(file, line)])
