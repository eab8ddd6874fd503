"""Proposals for the small program, each with Verus's capture of its text, for tests that need no Verus.

After a change to a proposal, run this file where Verus is installed.
"""

from contextlib import suppress
from pathlib import Path

from small_program import FIRST, GROWS, LAST, ONE_PUSH, OTHER_PUSH, PROGRAM, SUMS, proposal

import vcot_lift
from vcot_lift.edit.functions import FilePatch
from vcot_lift.refine.proposal import Proposal, version_of
from vcot_lift.refine.versions import Target
from vcot_lift.toolchain.capture import load_capture
from vcot_lift.toolchain.run import Crate
from vcot_lift.vc.program import Program

FOLDER = Path(__file__).with_name("candidates")
GOAL = "s.push(1)[s.len() as int] + s.push(2)[s.len() as int] > 0"
BOTH_STEPS = f"{ONE_PUSH}\n{OTHER_PUSH}"
LEMMA = f"// What was pushed comes last.\nproof fn twice(s: Seq<int>)\n    ensures {GOAL}\n{{\n%s\n}}"
PADDING = "assert(v.len() + 1 > last);"
PROPOSALS = {
    "original": proposal(),
    "complete": proposal((GROWS, BOTH_STEPS), (SUMS, f"{LAST} {FIRST}")),
    "partial": proposal((GROWS, f"assert({GOAL}) by {{\n{BOTH_STEPS}\n}}"), (SUMS, LAST)),
    "padded": proposal(
        (GROWS, "twice(s);"), (SUMS, f"{FIRST}\n{LAST}\n{PADDING}\n{LAST}"), lemmas=[LEMMA % BOTH_STEPS]
    ),
    "hollow": proposal((GROWS, "twice(s);"), (SUMS, "assert(last > 0);"), lemmas=[LEMMA % ""]),
    "false": proposal((GROWS, ONE_PUSH), (SUMS, "assert(last == 0);")),
}


def path_of(name):
    return FOLDER / name / "small.rs"


def candidate_program(name):
    return Program(load_capture(Crate(path_of(name))), FOLDER / name)


def versions_of(name, targets):
    proposed = Proposal(**PROPOSALS[name])
    return {
        target: version_of(target, own, proposed.lemmas)
        for target in targets
        if (own := [insertion for insertion in proposed.insertions if insertion.is_in(target)])
    }


def _record(name, text):
    path_of(name).parent.mkdir(parents=True, exist_ok=True)
    path_of(name).write_text(text)
    with suppress(vcot_lift.Refused):
        vcot_lift.capture(path_of(name))


if __name__ == "__main__":
    _record("original", PROGRAM)
    program = candidate_program("original")
    source, functions = program.source("small.rs"), map(program.function, program.queries)
    targets = [Target(function, source, function.syntax, []) for function in functions]
    for name in list(PROPOSALS)[1:]:
        patches = {t.function: version.patch(t.function) for t, version in versions_of(name, targets).items()}
        _record(name, FilePatch(source, patches).text)
