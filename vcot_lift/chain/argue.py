"""Turn a refutation's facts into a forward argument.

With the facts given, the goal follows without counted quantifiers, so every question here is a quick one
for Z3: which facts a goal needs, and which of their guards hold. A guard that does not becomes a case split.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby

from vcot_lift.chain.evidence import Binding, Evidence
from vcot_lift.chain.facts import Clause, Fact, Status, meaningful
from vcot_lift.chain.steps import Assert, Choose, Forall, Step, Steps, cases, terms_of, walk
from vcot_lift.decompile.naming import Namer
from vcot_lift.proof.prover import Prover
from vcot_lift.smt.context import Context
from vcot_lift.smt.terms import Term, conjoin, conjuncts, implies, negate, split_implication, subterms

_DEEPEST_SPLIT = 4


@dataclass(frozen=True)
class _Scope:
    """What is known at one place in the argument."""

    context: Context
    bound: frozenset[Term]  # the witnesses' constants that can be mentioned
    conditions: tuple[Term, ...] = ()  # of the cases that we are in

    def assuming(self, terms: list[Term]) -> _Scope:
        return replace(self, context=self.context.assuming(terms))

    def in_case(self, *conditions: Term) -> _Scope:
        return replace(self.assuming(list(conditions)), conditions=(*self.conditions, *conditions))


class Arguer:
    """Argues from `evidence` at one program point. A `terse` argument leaves out what the goal restates."""

    def __init__(self, evidence: Evidence, prover: Prover, namer: Namer, terse: bool) -> None:
        self._evidence, self._prover, self._namer, self._terse = evidence, prover, namer, terse
        self._witnesses = {Term(name) for name, sort in evidence.sorts.items() if not name.startswith("%%")}
        self._needs = {clause: self._witnesses_in(clause.formula) for clause in evidence.clauses}
        self._stated: dict[Step, list[Clause]] = {}

    def argue(self, context: Context) -> Steps:
        evidence = self._evidence
        context = context.declaring(evidence.sorts).assuming(evidence.links)
        return self._prove(evidence.goal, _Scope(context, frozenset()), evidence.lemmas, anyhow=True) or ()

    def _witnesses_in(self, term: Term) -> frozenset[Term]:
        return frozenset(self._witnesses.intersection(subterms(self._evidence.unflagged(term)))) - set(
            term.variables
        )

    def _prove(self, goal: Term, scope: _Scope, lemmas: list[Binding], anyhow: bool = False) -> Steps | None:
        """Steps that lead to `goal`, or None. `anyhow` settles for steps that only lead part of the way."""
        choices = []
        for choice in self._evidence.choices:
            variables = choice.quantifier.variables
            if self._witnesses_in(choice.quantifier) <= scope.bound and not scope.bound.issuperset(variables):
                choices.append(choice)
                scope = replace(scope, bound=scope.bound.union(variables))
        clauses = [clause for clause, needs in self._needs.items() if needs <= scope.bound]
        ready = [lemma for lemma in lemmas if self._witnesses_in(lemma.quantifier) <= scope.bound]
        core = None if anyhow and ready else self._core(goal, scope, clauses)
        steps: list[Step] = []
        if core is None and ready:
            steps, scope = self._lemmas(goal, scope, ready, [lemma for lemma in lemmas if lemma not in ready])
            core = self._core(goal, scope, clauses)
        if core is None and not anyhow:
            return None
        steps += self._conclude(goal, scope, clauses if core is None else core)
        for choice in reversed(choices):
            first = next(
                (
                    n
                    for n, s in enumerate(steps)
                    if not set(choice.quantifier.variables).isdisjoint(terms_of([s]))
                ),
                None,
            )
            if first is not None:
                steps.insert(first, Choose(choice.quantifier, choice.facts))
        return tuple(steps)

    def _core(self, goal: Term, scope: _Scope, clauses: list[Clause]) -> list[Clause] | None:
        needed = self._prover.needed(scope.context, goal, [clause.formula for clause in clauses])
        return None if needed is None else [clauses[position] for position in needed]

    def _lemmas(
        self, goal: Term, scope: _Scope, ready: list[Binding], inner: list[Binding]
    ) -> tuple[list[Step], _Scope]:
        """Prove the quantifiers that the proof skolemised. One may need another, so failures get a second turn."""
        steps: list[Step] = []
        pending = ready
        while pending:
            failed = []
            for host, group in groupby(pending, lambda lemma: self._host(lemma, goal) or lemma):
                members = list(group)
                proved = self._lemma(host, members, inner, goal, scope)
                if proved is None:
                    failed += members
                else:
                    steps += proved[0]
                    scope = scope.assuming([*map(self._known, proved[0]), proved[1]])
            pending = failed if len(failed) < len(pending) else []
        return steps, scope

    def _host(self, lemma: Binding, goal: Term) -> Term | None:
        """The predicate that a quantifier serves to prove, if that is worth a step of its own."""
        host = lemma.occurrence.host
        return host if host and self._namer.name(host) not in (None, self._namer.name(goal)) else None

    def _lemma(
        self, host: Term | Binding, members: list[Binding], inner: list[Binding], goal: Term, scope: _Scope
    ) -> tuple[Steps, Term] | None:
        for conditions in self._attempts(members[0], goal):
            case = scope.in_case(*conditions)
            if isinstance(host, Binding):
                steps, proved = self._forall(host, case, inner), host.flag
            else:
                body = self._prove(host, case, members + inner)
                facts = tuple(fact for member in members for fact in member.facts)
                steps, proved = body and (Assert(host, facts, body),), host
                steps = (Assert(host, facts),) if steps == () and not self._terse else steps
            if steps is not None:
                return (cases(conjoin(conditions), steps) if conditions else steps), implies(
                    conditions, proved
                )
        if isinstance(host, Binding):
            return None
        # The predicate may not hold, or not always, though a quantifier in it does.
        alone = list(filter(None, (self._lemma(member, [member], inner, goal, scope) for member in members)))
        return (
            (sum((steps for steps, _ in alone), ()), conjoin(known for _, known in alone)) if alone else None
        )

    def _attempts(self, lemma: Binding, goal: Term) -> list[tuple[Term, ...]]:
        """The conditions under which a lemma may hold: none, those around it, or those of a branch."""
        evidence, occurrence = self._evidence, lemma.occurrence
        denied = occurrence.host and negate(occurrence.host)
        around = [c for c in occurrence.conditions if not c.quantified and c is not denied]
        for part in conjuncts(goal):
            premises, conclusion = split_implication(part)
            around += premises if occurrence.host and occurrence.host in subterms(conclusion) else ()
        mentioning = [
            c.formula for c, needs in self._needs.items() if needs.intersection(lemma.quantifier.variables)
        ]
        branches = [evidence.branch_conditions(term) for term in (lemma.quantifier, *mentioning)]
        attempts = [(), *((*branch, *extra) for branch in [(), *branches] for extra in ((), around))]
        return list(
            dict.fromkeys(
                tuple(c for c in meaningful(attempt) if self._writable(c, attempt)) for attempt in attempts
            )
        )

    def _forall(self, lemma: Binding, scope: _Scope, lemmas: list[Binding]) -> Steps | None:
        quantifier = lemma.quantifier
        premises, conclusion = split_implication(self._evidence.flagged(quantifier.body))
        inside = replace(scope.assuming(premises), bound=scope.bound.union(quantifier.variables))
        body = self._prove(conclusion, inside, lemmas)
        if body is None or (not body and self._terse):
            return body
        # What does not depend on the bound variables goes first, where other steps can use it too.
        shared: list[Step] = []
        for step in body:
            clauses = self._stated.get(step, [])
            if clauses and all(
                self._needs[c] <= scope.bound and self._hold(c.guards, scope) for c in clauses
            ):
                shared.append(step)
                scope = scope.assuming([self._known(step)])
        body = tuple(step for step in body if step not in shared)
        return (*shared, Forall(quantifier, lemma.facts, body))

    def _known(self, step: Step) -> Term:
        return conjoin(
            clause.formula
            for inner in walk([step] if step in self._stated else [])
            for clause in self._stated[inner]
        )

    def _conclude(self, goal: Term, scope: _Scope, clauses: list[Clause]) -> Steps:
        """Write the clauses that `goal` needs, unless it says as much itself."""
        shown = [c for c in clauses if c.shown and self._writable(c.shown, (*scope.conditions, *c.guards))]
        for clause in clauses:
            if clause.fact and not clause.shown:
                clause.fact.settle(Status.DISMISSED, "definition expansion: it only opens a quantifier")
            elif clause.fact and clause not in shown:
                clause.fact.settle(Status.MISSING, "it mentions a value that has no name here")
        silent = scope.assuming([clause.formula for clause in clauses if clause not in shown])
        restated = self._terse or len(shown) == 1
        if shown and restated and all(c.shown is c.conclusion for c in shown):
            if self._hold(tuple(clause.formula for clause in shown), scope.assuming([goal])):
                for clause in shown:
                    if clause.fact:
                        clause.fact.settle(Status.STATED, "what is being proved says it")
                return ()
        return self._cases(goal, silent, shown, depth=0)

    def _cases(self, goal: Term, scope: _Scope, pending: list[Clause], depth: int) -> Steps:
        steps: list[Step] = []
        while pending:
            open_guards = self._open_guards(pending, scope)
            ready = [clause for clause in pending if open_guards.isdisjoint(clause.guards)]
            if ready:
                steps += self._assertions(ready)
                done = ready
            elif depth < _DEEPEST_SPLIT and (split := self._split(pending, open_guards, scope)):
                branches, done = self._branches(split, goal, scope, pending, depth)
                steps += branches
            else:
                steps += (self._implication(clause, open_guards) for clause in pending)
                done = pending
            scope = scope.assuming([clause.formula for clause in done])
            pending = [clause for clause in pending if clause not in done]
        return tuple(steps)

    def _open_guards(self, clauses: list[Clause], scope: _Scope) -> set[Term]:
        guards = tuple(dict.fromkeys(guard for clause in clauses for guard in clause.guards))
        return (
            set()
            if self._hold(guards, scope)
            else {guard for guard in guards if not self._hold((guard,), scope)}
        )

    def _split(self, clauses: list[Clause], open_guards: set[Term], scope: _Scope) -> Term | None:
        """The condition that most clauses wait for. A clause's first guard gives meaning to its others."""
        waiting = [[guard for guard in clause.guards if guard in open_guards] for clause in clauses]
        demand = Counter(_atom(guard) for guards in waiting for guard in guards)
        first = [guards[0] for guards in waiting if self._writable(guards[0], scope.conditions)]
        return max(first, key=lambda guard: demand[_atom(guard)], default=None)

    def _branches(
        self, split: Term, goal: Term, scope: _Scope, pending: list[Clause], depth: int
    ) -> tuple[Steps, list[Clause]]:
        """A case split, and the clauses that it settles. Those that both cases need wait until after it."""
        needs = {}
        for condition in (split, negate(split)):
            possible = [clause for clause in pending if negate(condition) not in clause.guards]
            core = self._core(goal, scope.in_case(condition), possible)
            needs[condition] = [c for c in possible if condition in c.guards] if core is None else core
        later = [clause for clause in needs[split] if clause in needs[negate(split)]]
        then, otherwise = (
            self._cases(goal, scope.in_case(condition), [c for c in needed if c not in later], depth + 1)
            for condition, needed in needs.items()
        )
        return cases(split, then, otherwise), [clause for clause in pending if clause not in later]

    def _assertions(self, clauses: list[Clause]) -> list[Step]:
        steps: list[Step] = []
        for fact, group in groupby(clauses, lambda clause: clause.fact):
            parts = list(group)
            step = Assert(conjoin(part.shown for part in parts if part.shown), _listed(fact))
            self._stated[step] = parts
            steps.append(step)
        return steps

    def _implication(self, clause: Clause, open_guards: set[Term]) -> Step:
        assert clause.shown is not None
        return Assert(
            implies((g for g in clause.guards if g in open_guards), clause.shown), _listed(clause.fact)
        )

    def _hold(self, terms: tuple[Term, ...], scope: _Scope) -> bool:
        return not terms or self._prover.follows(scope.context, conjoin(terms))

    def _writable(self, term: Term, conditions: tuple[Term, ...]) -> bool:
        return self._namer.within(conditions).name(self._evidence.unflagged(term)) is not None


def _atom(condition: Term) -> Term:
    return condition.args[0] if condition.op == "not" else condition


def _listed(fact: Fact | None) -> tuple[Fact, ...]:
    return (fact,) if fact else ()
