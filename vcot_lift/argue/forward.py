"""Turn a refutation's facts into a forward argument.

With the facts given, the goal follows without counted quantifiers, so every question here is a quick one
for Z3. A quantifier that the proof skolemised becomes a subgoal, argued from the same facts, or a `choose`.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby

from vcot_lift.argue.evidence import Binding, Evidence
from vcot_lift.argue.facts import FLAG, NAMELESS, RESTATED, Clause, Fact, meaningful
from vcot_lift.argue.splits import Splitter
from vcot_lift.argue.steps import Argument, Assert, Cases, Choose, Forall, Steps, in_cases, terms_of
from vcot_lift.smt.terms import Term, conjoin, conjuncts, implies, negate, split_implication, subterms
from vcot_lift.solve.hypotheses import Hypotheses
from vcot_lift.vc.naming import Namer

_Proved = tuple[Argument, Term]  # steps, and what they establish


class Arguer:
    """Argues from `evidence` at one program point."""

    def __init__(self, evidence: Evidence, namer: Namer) -> None:
        self._evidence, self._namer = evidence, namer
        self._witnesses = {Term(name) for name in evidence.sorts if not name.startswith(FLAG)}
        self._needs = {clause: self._witnesses_in(clause.formula) for clause in evidence.clauses}
        self._small = evidence.is_small

    def argue(self, known: Hypotheses, ahead: list[Term]) -> Argument:
        """The goal may also assume what is `ahead`."""
        evidence = self._evidence
        known = known.declaring(evidence.sorts).assuming(evidence.links)
        chosen = () if self._small else self._authors_choices(known)
        known = known.assuming(step.claim for step in chosen)
        goal = implies(map(evidence.flagged, ahead), evidence.goal)
        return Argument(chosen) + (self._prove(goal, known, evidence.lemmas, anyhow=True) or Argument())

    def _authors_choices(self, known: Hypotheses) -> Steps:
        """Say first what an author's `choose` gave, or every later step would have to derive it again."""
        steps = []
        for fact in self._evidence.facts:
            claim = fact.occurrence and fact.occurrence.chosen
            if claim and not self._witnesses_in(claim) and known.knowing(self._needs).proves([claim]):
                steps.append(Assert(claim, (fact,)))
        return tuple(steps)

    def _witnesses_in(self, term: Term) -> frozenset[Term]:
        mentioned = self._witnesses.intersection(subterms(self._evidence.unflagged(term)))
        return frozenset(mentioned.difference(term.variables))

    def _prove(
        self, goal: Term, known: Hypotheses, lemmas: list[Binding], anyhow: bool = False
    ) -> Argument | None:
        """Steps that lead to `goal`, or None. `anyhow` settles for steps that lead only part of the way."""
        choices = []
        for choice in self._evidence.choices:
            variables = choice.quantifier.variables
            if self._witnesses_in(choice.quantifier) <= known.bound and known.bound.isdisjoint(variables):
                choices.append(choice)
                known = known.binding(variables)
        clauses = [clause for clause, needs in self._needs.items() if needs <= known.bound]
        ready = [lemma for lemma in lemmas if self._witnesses_in(lemma.quantifier) <= known.bound]
        core = known.needed(goal, clauses)
        proved, start = Argument(), known
        if core is None and ready:
            proved, known = self._lemmas(
                goal, known, ready, [lemma for lemma in lemmas if lemma not in ready]
            )
            core = known.needed(goal, clauses)
        if core is None and not anyhow:
            return None
        needed = clauses if core is None else self._without_twins(goal, known, core)
        # An opaque goal is no step of its own, though it may say as much as its one plain fact.
        alone = not proved.steps and (self._small or not anyhow)
        whole = proved + self._conclude(goal, known, needed, alone)
        early = self._independent(whole.steps, start) if proved.steps else []
        steps = (*early, *(step for step in whole.steps if step not in early))
        for choice in reversed(choices):
            steps = _with_choice(steps, Choose(choice.quantifier, choice.facts))
        return replace(whole, steps=steps)

    def _without_twins(self, goal: Term, known: Hypotheses, core: list[Clause]) -> list[Clause]:
        """Z3 may unfold one call twice, under two names that are equal in some case."""
        unfolded = [fact for fact in self._evidence.unfoldings if any(c.fact is fact for c in core)]
        for fact in reversed(unfolded if len(unfolded) > 1 else []):
            others = [clause for clause in core if clause.fact is not fact]
            core = others if known.knowing(others).proves([goal]) else core
        return core

    def _lemmas(
        self, goal: Term, known: Hypotheses, pending: list[Binding], inner: list[Binding]
    ) -> tuple[Argument, Hypotheses]:
        """Prove the skolemised quantifiers. One may need another, so a failure gets a further turn."""
        argument = Argument()
        while pending:
            failed = []
            for host, group in groupby(pending, lambda lemma: self._host(lemma, goal) or lemma):
                members = list(group)
                if proved := self._lemma(host, members, inner, goal, known):
                    argument, known = argument + proved[0], known.assuming([proved[1]])
                else:
                    failed += members
            pending = failed if len(failed) < len(pending) else []
        return argument, known

    def _host(self, lemma: Binding, goal: Term) -> Term | None:
        """The predicate that a quantifier serves to prove, if that is worth a step of its own."""
        host = lemma.occurrence.host
        restated = (None, self._namer.name(goal), self._namer.name(self._evidence.goal))
        return host if host and self._namer.name(host) not in restated else None

    def _lemma(
        self,
        host: Term | Binding,
        members: list[Binding],
        inner: list[Binding],
        goal: Term,
        known: Hypotheses,
    ) -> _Proved | None:
        for conditions in self._attempts(members[0], goal):
            case = known.in_case(*conditions)
            proved = (
                self._forall(host, case, inner)
                if isinstance(host, Binding)
                else self._predicate(host, members, case, inner)
            )
            if proved:
                argument, claim = proved
                guarded = in_cases(conjoin(conditions), argument, Argument()) if conditions else argument
                return guarded, implies(conditions, claim)
        if isinstance(host, Binding):
            return None
        # The predicate may not hold, or not always, though a quantifier in it does.
        alone = list(filter(None, (self._lemma(member, [member], inner, goal, known) for member in members)))
        return (
            (sum((own for own, _ in alone), Argument()), conjoin(claim for _, claim in alone))
            if alone
            else None
        )

    def _attempts(self, lemma: Binding, goal: Term) -> list[tuple[Term, ...]]:
        """The conditions under which a lemma may hold: none, those around it, or those of a branch."""
        evidence, host = self._evidence, lemma.occurrence.host
        around = [c for c in lemma.occurrence.conditions if not c.quantified and negate(c) is not host]
        for premises, conclusion in map(split_implication, conjuncts(goal)):
            around += premises if host and host in subterms(conclusion) else ()
        about = [
            c.formula for c, needs in self._needs.items() if needs.intersection(lemma.quantifier.variables)
        ]
        branches = [(), *map(evidence.branch_conditions, (lemma.quantifier, *about))]
        attempts = [meaningful([*branch, *extra]) for branch in branches for extra in ((), around)]
        return list(
            dict.fromkeys(tuple(c for c in attempt if self._writable(c, attempt)) for attempt in attempts)
        )

    def _predicate(
        self, host: Term, members: list[Binding], known: Hypotheses, inner: list[Binding]
    ) -> _Proved | None:
        body = self._prove(host, known, members + inner)
        if body is None:
            return None
        facts = tuple(dict.fromkeys(fact for member in members for fact in member.facts))
        return body.map(lambda steps: (Assert(host, facts, steps),) if steps or not self._small else ()), host

    def _forall(self, lemma: Binding, known: Hypotheses, lemmas: list[Binding]) -> _Proved | None:
        quantifier = lemma.quantifier
        premises, conclusion = split_implication(self._evidence.flagged(quantifier.body))
        body = self._prove(conclusion, known.assuming(premises).binding(quantifier.variables), lemmas)
        if body is None or not body.steps:
            return (body, lemma.flag) if body else None
        shared = self._independent(body.steps, known)
        forall = Forall(quantifier, lemma.facts, tuple(step for step in body.steps if step not in shared))
        stated = [clause.formula for step in shared for clause in step.clauses]
        return replace(body, steps=(*shared, forall)), conjoin([*stated, lemma.flag])

    def _independent(self, steps: Steps, known: Hypotheses) -> list[Assert]:
        """The assertions that already hold in an earlier known. They go first, where others can use them."""
        found = []
        for step in steps:
            clauses = step.clauses if isinstance(step, Assert) else ()
            if (
                isinstance(step, Assert)
                and clauses
                and all(
                    self._needs[c] <= known.bound and not c.is_witness and known.proves(c.guards)
                    for c in clauses
                )
            ):
                found.append(step)
                known = known.knowing(clauses)
        return found

    def _conclude(self, goal: Term, known: Hypotheses, clauses: list[Clause], alone: bool) -> Argument:
        """Write the clauses that `goal` needs, unless it says as much itself."""
        shown = [c for c in clauses if c.shown and self._writable(c.shown, (*known.conditions, *c.guards))]
        dropped = tuple((c.fact, NAMELESS) for c in clauses if c.fact and c.shown and c not in shown)
        if alone and (fact := self._restated(goal, known, shown, clauses)):
            return Argument((), (*dropped, (fact, RESTATED)))
        hidden = known.knowing(clause for clause in clauses if clause not in shown)
        return Argument(Splitter(goal, self._writable).steps(shown, hidden), dropped)

    def _restated(
        self, goal: Term, known: Hypotheses, shown: list[Clause], core: list[Clause]
    ) -> Fact | None:
        """The fact whose step the goal is: its one fact, or that of a small step of the author's."""
        facts = dict.fromkeys(clause.fact for clause in shown)
        is_step = self._small and self._evidence.obligation.is_assertion
        # Unless the author has asserted it, nothing tells the reader that a goal holds by definition.
        always = () if self._evidence.obligation.is_assertion else self._evidence.unfoldings
        for fact in (fact for fact in facts if fact and fact not in always):
            if len(facts) == 1 or is_step or (self._small and fact.reason.kind == "assertion"):
                own = [clause for clause in shown if clause.fact is fact]
                if all(c.shown is c.conclusion for c in own) and _says_enough(goal, known, own, core):
                    return fact
        return None

    def _writable(self, term: Term, conditions: tuple[Term, ...]) -> bool:
        return self._namer.within(conditions).name(self._evidence.unflagged(term)) is not None


def _says_enough(goal: Term, known: Hypotheses, own: list[Clause], core: list[Clause]) -> bool:
    """Whether `goal` implies the parts of a fact that it needs. A core may hold others besides."""
    proved = known.assuming([goal])
    if proved.proves(clause.formula for clause in own):
        return True
    unsaid = [clause for clause in own if not proved.proves([clause.formula])]
    return unsaid != own and known.knowing(c for c in core if c not in unsaid).proves([goal])


def _with_choice(steps: Steps, choice: Choose) -> Steps:
    """Choose just before the first use, inside the one case that has any."""
    variables = set(choice.claim.variables)
    users = [n for n, step in enumerate(steps) if not variables.isdisjoint(terms_of([step]))]
    if not users:
        return steps
    before, user, after = steps[: users[0]], steps[users[0]], steps[users[0] + 1 :]
    if len(users) > 1 or not variables.isdisjoint(subterms(user.claim)):
        return (*before, choice, user, *after)
    user = replace(user, body=_with_choice(user.body, choice))
    if isinstance(user, Cases):
        user = replace(user, otherwise=_with_choice(user.otherwise, choice))
    return (*before, user, *after)
