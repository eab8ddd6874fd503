"""Which commands of an SMT-LIB script may reach Z3.

A script can come from a stranger, and Z3 has commands and options that read and write files.
So we pass on only those that state a problem or tune the search.
"""

import re

from vcot_lift.errors import BadInput
from vcot_lift.smt import sexp
from vcot_lift.smt.sexp import Sexp

_STATING = re.compile(r"assert|set-logic|push|pop|(declare|define)-[a-z-]+")
_TUNING = re.compile(
    r"\(set-option\s+:(?!\S*(dump|drat|log|trace|proof|profile))"
    r"(auto_config|random.seed|(smt|sat|pi|nlsat|rewriter|tactic)\.[\w.-]+)\s+(true|false|[\d.]+|sat|smt)\s*\)"
)
# Z3 lexes block comments and escapes differently from us, so a command could hide in them.
_AMBIGUOUS = re.compile(r"#\||\\[|\"]")


def safe_command(command: Sexp) -> str | None:
    """The command's text if it states the problem or tunes the search, else None."""
    text = sexp.show(command)
    if not (_STATING.fullmatch(sexp.head(command)) or _TUNING.fullmatch(text)):
        return None
    if ("#|" in text or "\\" in text) and _AMBIGUOUS.search(text):
        raise BadInput("SMT-LIB block comments and backslash escapes are not supported")
    return text


def first_problem(commands: list[Sexp]) -> list[str]:
    """What a script states before its first `check-sat`."""
    problem: list[str] = []
    for command in commands:
        if sexp.head(command) == "check-sat":
            break
        if sexp.head(command) == "check-sat-assuming":
            assumed = [a for group in sexp.items(command)[1:] for a in sexp.items(group)]
            return problem + first_problem([["assert", assumption] for assumption in assumed])
        if text := safe_command(command):
            problem.append(text)
    return problem
