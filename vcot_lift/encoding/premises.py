"""Whose claim an axiom or an assumption states."""

import re

from vcot_lift.encoding.log import Command, Section
from vcot_lift.encoding.symbols import is_postcondition, rust_path
from vcot_lift.smt.terms import Term, show

_FUEL = re.compile(r"\(\s*fuel_bool\s+fuel%([^\s()]+)")
_VALUE = re.compile(r"\(\s*closure_ens\s[^;]*?FNDEF%([^\s()]+)")
_INCIDENTAL = re.compile(r"(?<=!)@\d+|(?<=@)\d+|:(?:qid|skolemid) [^\s)]+")


def contract_in(assumed: Term) -> str | None:
    """The function whose postcondition is assumed."""
    return rust_path(assumed.op) if is_postcondition(assumed) else None


def lemma_in(axiom: Command) -> str | None:
    """The broadcast lemma that an axiom states."""
    found = _FUEL.search(axiom.text) if axiom.section is Section.BROADCAST else None
    return found and rust_path(found[1])


def function_value_in(axiom: Command) -> str | None:
    """The function whose postcondition an axiom states, for calls of it as a value."""
    of_function = axiom.section in (Section.DECLARATION, Section.CONTRACT, Section.DEFINITION, Section.BODY)
    found = _VALUE.search(axiom.text) if of_function else None
    return found and rust_path(found[1])


def wording(term: Term) -> str:
    """The same for one expression of the source, wherever it is checked or assumed."""
    return _INCIDENTAL.sub("", show(term))
