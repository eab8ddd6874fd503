"""A small program for the tests of the stages, and scripted agents to lift it."""

import re

from model_server import reply

PROGRAM = """\
use vstd::prelude::*;

verus! {

proof fn grows(s: Seq<int>)
    ensures
        s.push(1)[s.len() as int] + s.push(2)[s.len() as int] > 0,
{
    assert(1 + 1 == 2);
}

fn sum_ends(v: &Vec<u8>) -> (sum: u8)
    requires
        v.len() > 1,
        forall|i: int| 0 <= i < v.len() ==> v[i] < 100,
{
    let last = v.len() - 1;
    let sum = v[0] + v[last];
    sum
}

} // verus!
"""
GROWS, SUMS = 9, 18  # the lines before which steps are needed

ONE_PUSH = "assert(s.push(1)[s.len() as int] == 1);"
OTHER_PUSH = "assert(s.push(2)[s.len() as int] == 2);"
FIRST = "assert(v@[0] < 100); // as required"
LAST = "assert(v@[last as int] < 100);"


def with_steps(steps, lemmas=""):
    """The program with text before some of its lines."""
    lines = PROGRAM.splitlines(keepends=True)
    added = {5: lemmas, **steps}
    return "".join((added[n] + "\n" if added.get(n) else "") + line for n, line in enumerate(lines, 1))


def proposal(*steps, lemmas=()):
    return {
        "insertions": [{"line": line, "place": "before", "text": text} for line, text in steps],
        "lemmas": list(lemmas),
    }


COMPLETE = proposal((GROWS, ONE_PUSH), (GROWS, OTHER_PUSH), (SUMS, FIRST), (SUMS, LAST))


def listed_steps(request):
    return re.findall(r"^step \d+ at \S+ (.*)$", request.text, re.MULTILINE)


def listed_facts(request):
    return [int(n) for n in re.findall(r"\*\[(\d+)\]", request.text)]


def thorough_checker(request):
    """Offers every step for every fact, and leaves it to Z3 to find the true claims."""
    steps = range(len(listed_steps(request)))
    return reply({"claims": [{"fact": fact, "step": n} for fact in listed_facts(request) for n in steps]})


def agents(*proposals, checker=thorough_checker, pruner=lambda request: reply({"cuts": []})):
    """A server's script. The transformer and the repair agent take turns at `proposals`; the last repeats."""
    waiting = list(proposals)

    def respond(request):
        if request.schema != "Proposal":
            return (checker if request.schema == "Mapping" else pruner)(request)
        answer = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return reply(answer) if isinstance(answer, dict | str) else answer

    return respond
