"""What `stress`, `score` and `infer` share: clauses that can be decided, inputs, and their outcomes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random

from vcot_lift.encoding.bundle import log_of_module
from vcot_lift.encoding.log import Log
from vcot_lift.encoding.theory import Theory
from vcot_lift.evaluate.evaluator import Evaluator, Predicate, all_hold
from vcot_lift.evaluate.values import Values
from vcot_lift.solve.session import Solver
from vcot_lift.spec import probes
from vcot_lift.spec.generate import Generator, constants, smallest
from vcot_lift.spec.harness import Harness, Outcome
from vcot_lift.spec.mutants import Implementation
from vcot_lift.spec.runner import Additions, ProbeRun, Runner
from vcot_lift.spec.solver_models import ModelSearch
from vcot_lift.spec.subset import objection
from vcot_lift.spec.suite import Case
from vcot_lift.spec.target import SpecTarget
from vcot_lift.spec.tightness import TIGHT, TwoOutputs
from vcot_lift.spec.types import Unsupported
from vcot_lift.spec.values import size
from vcot_lift.toolchain.find import find_z3
from vcot_lift.verus.syntax.cursor import Cursor
from vcot_lift.verus.syntax.lexer import SyntaxFault, token_tree
from vcot_lift.verus.syntax.statements import Reader

_WANTED = {True: 200, False: 100, None: 20}
_TRIES = 4000
_ASKED_OF_VERUS = 8


@dataclass(frozen=True)
class Condition:
    """A list of clauses, all of which must hold."""

    clauses: Sequence[Predicate]

    def __call__(self, values: Values) -> bool | None:
        return all_hold(clause(values) for clause in self.clauses)


@dataclass(frozen=True)
class Contract:
    """A function's own clauses, and what the solver makes of them."""

    pre: Condition
    post: Condition
    fixes_output: bool
    suggestions: dict[Values, list[Values]]
    """Inputs from the solver's models, each with outputs that may be accepted."""
    is_recursive: bool
    """Whether the probes can unfold a recursive spec function of the crate, whose termination they assume."""


class Engine:
    """All that it does is decided by `seed`."""

    def __init__(self, runner: Runner, target: SpecTarget, seed: int) -> None:
        self.runner = runner
        self.target = target
        self.random = Random(f"{seed} {target.name}")
        self.generator = Generator(self.random, constants(target))

    def ask(self, additions: Additions, *, logs: Sequence[str] = ()) -> ProbeRun:
        """Verify only `additions`, beside the function."""
        module = "::".join([*self.target.function.module, probes.MODULE])
        args = ["--no-lifetime", f"--verify-only-module={module}"]
        return self.runner.attempt(additions, partial(probes.in_module, self.target), args, logs)

    def _translate(self, additions: Additions) -> tuple[ProbeRun, Log]:
        # Verus logs only a module that has something to prove, and only the bodies that it may reveal.
        start = probes.lemma("vcot_start", [], [], [], probes.revelations(self.target))
        attempt = self.ask({**additions, "vcot_start": start}, logs=["smt"])
        if (log := log_of_module(attempt.run.logs, probes.MODULE)) is None:
            raise Unsupported("Verus did not translate its clauses; check the arguments after `--`")
        return attempt, log

    def contract(self, *, with_post: bool = True) -> Contract:
        """Translate the function's clauses and put the solver's questions, in one Verus run."""
        target = self.target
        pre = self._definitions("vcot_pre", target.requires, post=False)
        post = self._definitions("vcot_post", target.ensures if with_post else [], post=True)
        premise = TwoOutputs(target, list(pre), list(post))
        search = ModelSearch(target, premise)
        attempt, log = self._translate(
            pre | post | (premise.tightness() if with_post else {}) | search.lemmas
        )
        if reasons := [attempt.refused[name] for name in pre | post if name in attempt.refused]:
            raise Unsupported(f"a clause cannot stand apart from its function: {reasons[0]}")
        with Solver(find_z3(self.runner.verus), self.runner.deadline) as solver:
            suggestions = search.suggestions(log, solver)
        evaluator = Evaluator(theory := Theory(log))
        requires, ensures = (Condition([*map(evaluator.predicate, names)]) for names in (pre, post))
        return Contract(requires, ensures, TIGHT in attempt.proved, suggestions, theory.has_own_recursion)

    def postconditions(self, clauses: Iterable[str]) -> dict[str, Predicate | str]:
        """For each clause that someone proposed, how to decide it, or else what is wrong with it."""
        faults = {clause: _fault(clause) for clause in clauses}
        results: dict[str, Predicate | str] = {clause: fault for clause, fault in faults.items() if fault}
        if readable := [clause for clause, fault in faults.items() if not fault]:
            additions = self._definitions("vcot_proposed", readable, post=True)
            attempt, log = self._translate(additions)
            evaluator = Evaluator(Theory(log))
            for clause, name in zip(readable, additions, strict=True):
                results[clause] = attempt.refused.get(name) or evaluator.predicate(name)
        return results

    def _definitions(self, prefix: str, clauses: Sequence[str], *, post: bool) -> dict[str, str]:
        named = {f"{prefix}_{position}": clause for position, clause in enumerate(clauses)}
        return {
            name: probes.definition(self.target, name, clause, post=post) for name, clause in named.items()
        }

    def cases(
        self, pre: Condition, seeds: Iterable[Values] = (), avoid: Collection[Values] = ()
    ) -> list[Case]:
        """Distinct classified inputs, smallest first: `seeds`, and what mutation makes of them."""
        inputs, seen = self.target.inputs, set(avoid)
        found: dict[bool | None, list[Case]] = {True: [], False: [], None: []}
        nearly_valid: list[Case] = []
        pending = [*seeds, tuple(smallest(variable.type) for variable in inputs)][::-1]
        for _ in range(_TRIES + len(pending)):
            parents = found[True] or found[None] or nearly_valid
            if pending:
                values = pending.pop()
            elif len(found[True]) >= _WANTED[True]:
                break
            elif parents and self.random.random() < 0.5:
                values = self.generator.mutate_one(inputs, self.random.choice(parents).input)
            else:
                values = self.generator.seed(inputs)
            if values in seen:
                continue
            seen.add(values)
            case = classify(pre, values)
            if len(found[case.valid]) < _WANTED[case.valid]:
                found[case.valid].append(case)
                self.generator.learn(inputs, values)
            if case.violates and len(case.violates) <= len((nearly_valid or [case])[-1].violates):
                nearly_valid = [*nearly_valid[-20:], case]
        cases = sorted(
            (case for group in found.values() for case in group), key=lambda case: size(case.input)
        )
        self._ask_about([case for case in cases if case.valid is None][:_ASKED_OF_VERUS])
        return cases

    def _ask_about(self, undecided: Sequence[Case]) -> None:
        """Let Verus try to prove both the precondition and its negation."""
        names = {
            (n, holds): f"vcot_input_{n}_{holds}" for n in range(len(undecided)) for holds in (True, False)
        }
        claims = {
            name: probes.claim(self.target, name, undecided[n].input, holds=h)
            for (n, h), name in names.items()
        }
        proved = self.ask(claims).proved if claims else frozenset()
        for position, case in enumerate(undecided):
            if len(answers := [holds for holds in (True, False) if names[position, holds] in proved]) == 1:
                case.valid = answers[0]


def classify(pre: Condition, values: Values) -> Case:
    answers = [clause(values) for clause in pre.clauses]
    return Case(values, all_hold(answers), tuple(n for n, answer in enumerate(answers) if answer is False))


def execute(
    harness: Harness, cases: Sequence[Case], mutants: Sequence[Implementation]
) -> dict[Case, list[Outcome]]:
    """Fill in each valid case's outcome and kills. Gives the mutants' outcomes beside each output."""
    valid = [case for case in cases if case.valid]
    (real,) = harness.run([harness.real], [case.input for case in valid])
    for case, outcome in zip(valid, real, strict=True):
        case.outcome = outcome
    expected = [case for case in valid if case.output is not None]
    rows = harness.run(mutants, [case.input for case in expected])
    outcomes = {case: [row[position] for row in rows] for position, case in enumerate(expected)}
    for case, theirs in outcomes.items():
        case.kills = frozenset(n for n, outcome in enumerate(theirs) if outcome != case.outcome)
    return outcomes


def why_no_output(cases: Sequence[Case]) -> str:
    """Why none of `cases` has an output."""
    if failures := sorted({str(case.outcome) for case in cases if case.valid}):
        return f"it gave no result on any valid input ({', '.join(failures)})"
    undecided = sum(case.valid is None for case in cases)
    return "no valid input was found" + f"; the precondition is undecided on {undecided}" * bool(undecided)


def _fault(clause: str) -> str | None:
    """Why the text is not one harmless expression, from its first character to its last."""
    try:
        at = Cursor(nodes := token_tree(clause))
        Reader(clause).expression(at, None, before_block=True)
    except SyntaxFault as fault:
        return fault.reason
    if at or not nodes or nodes[-1].end != len(clause) or nodes[0].text == "{":
        return "a clause must be one expression, with no comma or comment after it"
    return f"a clause may not use {reason}" if (reason := objection(nodes)) else None
