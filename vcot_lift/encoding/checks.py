"""The kinds of obligation. Verus tells them apart only by what it would say if they failed."""

from enum import StrEnum


class Check(StrEnum):
    """Each value says what holds, where Verus's message says what does not."""

    ASSERTION = "assertion"
    PRECONDITION = "precondition"
    POSTCONDITION = "postcondition"
    CLOSURE_POSTCONDITION = "postcondition of a closure"
    PREMISE = "premise"
    INVARIANT_ON_ENTRY = "invariant before loop"
    INVARIANT_PRESERVED = "invariant at end of loop body"
    INVARIANT_AT_JUMP = "invariant at `break` or `continue`"
    LOOP_TERMINATION = "termination of the loop"
    TERMINATION = "termination"
    OTHER = "check"


MESSAGES = {
    Check.ASSERTION: "assertion failed",
    Check.PRECONDITION: "precondition not satisfied",
    Check.POSTCONDITION: "postcondition not satisfied",
    Check.CLOSURE_POSTCONDITION: "unable to prove post-condition of closure",
    Check.PREMISE: "requires not satisfied",
    Check.INVARIANT_ON_ENTRY: "invariant not satisfied before loop",
    Check.INVARIANT_PRESERVED: "invariant not satisfied at end of loop body",
    Check.INVARIANT_AT_JUMP: "loop invariant not satisfied",
    Check.LOOP_TERMINATION: "decreases not satisfied at end of loop",
    Check.TERMINATION: "could not prove termination",
}
_CHECKS = {message: check for check, message in MESSAGES.items()} | {
    "bitvector assertion not satisfied": Check.ASSERTION,
    "decreases not satisfied at continue": Check.LOOP_TERMINATION,
}


def check_of(message: str) -> Check:
    return _CHECKS.get(message, Check.OTHER)


def is_known(message: str) -> bool:
    """Whether Verus words a check so of its own accord. The SST log holds the wording of the others."""
    return message in _CHECKS or message.startswith(("cannot show ", "call to "))


def claim_of(message: str) -> str:
    """What holds if Verus has no cause to say `message`, such as "no division by zero"."""
    if message in _CHECKS or not message:
        return _CHECKS.get(message, Check.ASSERTION)
    if message.startswith("possible "):
        return message.replace("possible", "no", 1)
    return message.replace(" not satisfied", "")
