"""Read back what Verus hid behind a generated symbol: a callee's postcondition, or a closure's body."""

from vcot_lift.encoding.log import Log
from vcot_lift.encoding.quantifier_ids import defining
from vcot_lift.encoding.symbols import (
    is_application,
    is_closure,
    is_function_box,
    is_postcondition,
    is_precondition,
)
from vcot_lift.smt.reader import read_term
from vcot_lift.smt.terms import Binder, Term, conjoin, conjuncts, instantiate, substitute


def postcondition(assumption: Term, log: Log) -> Term:
    """A call assumes `ens%f(..)`, which an axiom defines. Any other assumption is returned as it is."""
    if not is_postcondition(assumption):
        return assumption
    return conjoin(
        postcondition(part, log) for part in _clauses(assumption, log)
    )  # an impl inherits its trait's


def precondition(goal: Term, log: Log) -> Term:
    """The same for the goal `req%f(..)`, each of whose clauses is under a label."""
    if not is_precondition(goal):
        return goal
    return conjoin(part.args[1] if part.op == "=>" else part for part in _clauses(goal, log))


def _clauses(contract: Term, log: Log) -> list[Term]:
    axioms = log.axioms(defining(contract.op))
    fitting = [axiom for axiom in axioms if len(axiom.variables) == len(contract.args)]
    return conjuncts(instantiate(fitting[0], contract.args).args[1]) if fitting else []


def definition(symbol: str, log: Log) -> Term | None:
    """The quantified equation that defines a spec function which is not recursive."""
    for axiom in log.axioms(defining(symbol)):
        quantifier = axiom.args[1] if axiom.op == "=>" else axiom  # under the function's fuel
        if quantifier.binder and quantifier.body.op == "=" and quantifier.body.args[0].op == symbol:
            return quantifier
    return None


def applied(term: Term, log: Log) -> Term | None:
    """What it gives to apply a closure that is written on the spot."""
    function = term.args[0] if is_application(term) else term
    while is_function_box(function.op):
        function = function.args[0]
    written = closure(function, log) if is_application(term) and is_closure(function) else None
    return written and instantiate(written, term.args[1:])


def closure(term: Term, log: Log) -> Term | None:
    """`%%lambda%%N(captured)` as a lambda. Its axiom says `apply(lambda(captured), parameters) == body`."""
    axiom = read_term(log.closures[term.op]).args[0] if term.op in log.closures else None
    if axiom is None or axiom.binder is None or axiom.body.op != "=":
        return None
    applied, body = axiom.body.args
    captured = dict(zip(applied.args[0].args, term.args, strict=True))
    parameters = tuple(pair for pair in axiom.binder.variables if Term(pair[0]) not in captured)
    return Term("lambda", substitute(body, captured), binder=Binder(parameters))
