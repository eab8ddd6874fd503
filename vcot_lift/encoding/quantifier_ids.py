"""What the id of a quantifier says about it, and how Z3 names the values that it makes up for one.

A quantifier is *counted* if a reader must think of it: the program's own and vstd's broadcast lemmas are,
and boxing, typing, fuel, definitions and vstd's glue for the standard library are not.
"""

import re
from typing import NamedTuple

from vcot_lift.smt.terms import Term

_GLUE = "std_specs|slice|array|function|raw_ptr|layout|view|string|pervasive"
COUNTED = rf"\|?user_(?!vstd__(?:{_GLUE})__)"
"""How the id of a counted quantifier starts."""

_DEFINITION = re.compile(r"internal_(.+?)\.(?:\?|_fuel_to_body)_definition")
_SKOLEM = re.compile(r"\|?(?P<variable>[^!]+!?)!(?:skolem_(?P<qid>.+)!)?\d+\|?")


class Skolem(NamedTuple):
    variable: str
    qid: str  # empty for the axiom behind a `choose`


def is_counted(qid: str) -> bool:
    return re.match(COUNTED, qid) is not None


def is_made_up(qid: str) -> bool:
    """Whether Z3 chose the id, for a quantifier that had none."""
    return qid.startswith("k!")


def of_our_step(number: int) -> str:
    """An id that is counted, as Verus's will be once the step is written."""
    return f"user_lift_{number}"


def defining(symbol: str) -> str:
    """The id of the axiom that defines a spec function or a contract."""
    return f"internal_{symbol.replace('%', '__')}_definition"


def defined_function(qid: str) -> str | None:
    """The spec function that a quantifier defines, as the solver spells its path."""
    found = _DEFINITION.fullmatch(qid)
    return found[1] if found else None


def defines_contract(qid: str) -> bool:
    return qid.startswith(("internal_req", "internal_ens"))


def skolem(term: Term) -> Skolem | None:
    found = _SKOLEM.fullmatch(term.op)
    return Skolem(found["variable"], found["qid"] or "") if found else None


def is_about_length(qid: str) -> bool:
    """Whether it is one of vstd's axioms that give the length of a sequence just built."""
    return re.match(r"user_vstd__seq__(axiom|lemma)_seq_(\w+_len|empty)_\d+$", qid) is not None
