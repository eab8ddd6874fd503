"""What `--detail full` adds: the definitions, arithmetic and logic between the essential facts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from vcot_lift.argue.evidence import Evidence
from vcot_lift.argue.facts import hides_quantifier, meaningful
from vcot_lift.argue.linear import as_inequality
from vcot_lift.argue.quantifiers import Occurrence, quantifiers_in
from vcot_lift.argue.steps import Assert, Cases, Forall, Step, Steps
from vcot_lift.encoding.boxes import Boxes
from vcot_lift.encoding.definitions import precondition
from vcot_lift.encoding.quantifier_ids import defined_function, skolem
from vcot_lift.encoding.symbols import RANGES, is_fuelled, is_of_library, is_precondition
from vcot_lift.smt.terms import Term, conjoin, conjuncts, instantiate, negate, split_implication, subterms
from vcot_lift.solve.hypotheses import Hypotheses
from vcot_lift.vc.naming import Namer

_MOST = 8  # for one obligation; Z3 derives many bounds that say nearly the same
_REASONING = ("th-lemma", "lemma", "unit-resolution")


def background(
    evidence: Evidence, namer: Namer, boxes: Boxes, here: Hypotheses, nowhere: Hypotheses
) -> Steps:
    """What the proof derives without essential facts, if it holds here and does not hold everywhere."""
    goal, log = evidence.obligation.goal, evidence.obligation.query.log
    assumed = {namer.name(part) for premise in evidence.obligation.path for part in conjuncts(premise.term)}

    def true_here(claims: Iterable[Term]) -> list[Term]:
        names = dict.fromkeys(namer.name(claim) for claim in claims if _is_ground(claim))
        return [name for name in names if name and name not in assumed and here.proves([boxes.boxed(name)])]

    implicit = [precondition(goal, log)] if is_precondition(goal) or goal.op in RANGES else []
    bounds = _as_equations(true_here([*_bounds(evidence), *implicit]))
    telling: list[Term] = []
    for bound in reversed(bounds):  # the later ones are nearer to the goal
        if len(telling) < _MOST and not nowhere.assuming(map(boxes.boxed, telling)).proves(
            [boxes.boxed(bound)]
        ):
            telling.insert(0, bound)
    return tuple(map(Assert, [*true_here(_definitions(evidence))[:_MOST], *telling]))


def _as_equations(bounds: list[Term]) -> list[Term]:
    """Z3 knows `a == b` as two bounds."""
    return [Term("=", *b.args) if b.op == "<=" and Term("<=", *b.args[::-1]) in bounds else b for b in bounds]


def with_guards(
    steps: Steps, nowhere: Hypotheses, evidence: Evidence, known: frozenset[Term] = frozenset()
) -> Steps:
    """State each side condition that a fact needs before the fact."""
    typed = nowhere.declaring(evidence.sorts)
    result: list[Step] = []
    for step in steps:
        if isinstance(step, Cases):
            otherwise = with_guards(step.otherwise, nowhere, evidence, known | {negate(step.claim)})
            step = replace(step, otherwise=otherwise)
        if isinstance(step, Assert) and not step.is_witness:
            guards = (guard for clause in step.clauses for guard in clause.guards if guard not in known)
            if fresh := [
                g for g in dict.fromkeys(guards) if not hides_quantifier(g) and not typed.proves([g])
            ]:
                result.append(Assert(conjoin(fresh)))
                known = known.union(fresh)
        given = split_implication(step.claim.body)[0] if isinstance(step, Forall) else conjuncts(step.claim)
        result.append(replace(step, body=with_guards(step.body, nowhere, evidence, known.union(given))))
    return tuple(result)


def _definitions(evidence: Evidence) -> Iterator[Term]:
    """The instances of the program's own spec functions that the proof unfolds."""
    log = evidence.obligation.query.log
    for qid, inferences in evidence.derivation.instantiations.items():
        if (function := defined_function(qid)) is None or is_of_library(function):
            continue
        for found in (o for axiom in log.axioms(qid) for o in quantifiers_in(Occurrence(axiom, holds=True))):
            for inference in inferences:
                if found.formula.qid == qid and len(inference.indices) == len(found.formula.variables):
                    equation = split_implication(instantiate(found.formula, inference.indices))[1]
                    if not is_fuelled(equation.args[-1]):  # that one only hands over to the fuelled twin
                        yield equation


def _bounds(evidence: Evidence) -> Iterator[Term]:
    for inference in evidence.derivation.proof:
        if (
            inference.rule in _REASONING
            and inference.conclusion
            and (bound := as_inequality(inference.conclusion))
        ):
            yield bound


def _is_ground(claim: Term) -> bool:
    return bool(meaningful([claim])) and not claim.quantified and not any(map(skolem, subterms(claim)))
