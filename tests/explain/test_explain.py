import json
import lzma
import re
from pathlib import Path

import pytest

import vcot_lift
from vcot_lift.errors import BadInput, Refused
from vcot_lift.explain import text

LEMMA = """use vstd::prelude::*;
verus! {
proof fn grows(s: Seq<int>, x: int)
    requires
        x > 0,
    ensures
        s.push(x).last() > 0,
{
    assert(x > -1);
}
}
"""


def on_line(explanation, line, claim=""):
    (found,) = [o for o in explanation.obligations if o.line == line and claim in o.claim]
    return found


@pytest.mark.parametrize("name", ["hints.rs", "shapes.rs", "side_effects.rs"])
def test_each_hint_gets_the_verdict_written_beside_it(explained, name):
    explanation = explained(name, needs_verus=True)
    lines = enumerate(explanation.sources[name].split("\n"), 1)
    written = {n: found[1] for n, line in lines if (found := re.search(r"// ([a-z-]+)$", line))}
    assert {hint.line: hint.verdict for hint in explanation.hints} == written
    assert explanation.verified
    assert {obligation.status for obligation in explanation.obligations} == {"proved"}
    assert explanation.warnings == []


def test_an_obligation_has_its_chain_and_what_it_rests_on(explained):
    kept = on_line(explained("hints.rs"), 41, "end of loop")
    cited = {(c.kind, c.line if c.file == "hints.rs" else c.text) for c in kept.rests_on}
    assert {("invariant", 41), ("call", 45)} <= cited
    assert any(re.fullmatch(r"vstd::seq::\w+_seq_push_index_different", c.text) for c in kept.rests_on)
    assert ("invariant", 38) not in cited
    assert kept.leap > 0 and kept.cost > 0
    assert {("hints.rs", "invariant"), ("vstd/seq.rs", "lemma")} <= {
        (line.source.file, line.source.kind) for line in kept.chain if line.source
    }


def test_the_hardest_obligation_comes_first(explained):
    ranks = [(obligation.leap, obligation.cost) for obligation in explained("hints.rs").obligations]
    assert ranks == sorted(ranks, reverse=True)


def test_only_the_idle_precondition_is_listed(explained):
    unused = [c.text for function in explained("hints.rs").functions for c in function.unused_preconditions]
    assert unused == ["v.len() % 2 == 0"]


def test_vacuous_functions_are_told_from_deliberate_contradictions(explained):
    explanation = explained("trust.rs")
    warned = {warning.function: [cause.text for cause in warning.causes] for warning in explanation.warnings}
    assert list(warned) == re.findall(r"fn (vacuous_\w+)", explanation.sources["trust.rs"])
    assert warned["vacuous_preconditions"] == ["x > 5", "x < 3"]
    assert warned["vacuous_assumption"] == ["x < 10", "assume(x > 20);"]


def test_only_the_trust_that_a_proof_needs_is_listed(explained):
    trusted = {f.name: [cited.text for cited in f.trusted] for f in explained("trust.rs").functions}
    assert trusted["trusts_one_of_two"] == ["f_is_positive(x);"]
    assert trusted["trusts_through_a_call"] == ["fn f_is_even(x: int)", "f_is_positive(x);"]
    assert trusted["by_contradiction"] == []


def test_nothing_that_rests_on_a_failure_is_called_proved(explained):
    explanation = explained("failing.rs")
    unproved = {(o.function, o.text): o.status for o in explanation.obligations if o.status != "proved"}
    assert unproved == {
        ("wrong", "x > 10"): "failed",
        ("wrong", "x > 8"): "conditional",
        ("wrong", "x > 5"): "conditional",
        ("relies_on_wrong", "false"): "conditional",
        ("drifts", "i % 2 != 1"): "conditional",
        ("drifts", "i % 2 == 0"): "failed",
        ("overflows", "x + 1"): "failed",
        ("overflows", "r == x + 1"): "conditional",
        ("bad_bits", "assert(x & 1 == 7) by (bit_vector);"): "failed",
        ("bad_bits", "x & 1 > 5"): "conditional",
        ("endless", "fn endless(n: int) -> int"): "failed",
        ("relies_on_endless", "endless(1) == endless(2)"): "conditional",
    }
    assert not explanation.verified and explanation.warnings == []
    assert not any(o.chain for o in explanation.obligations if o.status != "proved")
    assert [cited.text for cited in on_line(explanation, 10).rests_on] == ["x > 0"]
    assert [hint.function for hint in explanation.hints if hint.verdict == "removable"] == ["sound"]


def test_the_capture_of_a_failing_program_has_its_errors(no_verus, program):
    program("failing.rs.vcot")
    explanation = vcot_lift.explain_program(program("failing.rs"), line=12)
    assert not explanation.verified and "failing.rs:12:12" in "".join(explanation.errors)
    assert [(o.text, o.status) for o in explanation.obligations] == [("x > 10", "failed")]


def test_a_function_is_explained_alike_whatever_else_is(no_verus, program):
    def costs(**options):
        found = vcot_lift.explain_program(path, **options).obligations
        own = (o for o in found if o.function == "running_totals")
        return [(o.line, o.cost, o.leap, [cited.text for cited in o.rests_on]) for o in own]

    program("hints.rs.vcot")
    path = program("hints.rs")
    assert costs(functions=["running_totals"]) == costs() != []


def test_a_chain_cites_the_precondition_that_it_instantiates(explained):
    (line,) = on_line(explained("origins.rs"), 11).chain
    assert (line.text, line.source.kind, line.source.line) == (
        "f(x) < 9 // by the precondition",
        "precondition",
        9,
    )


def test_the_steps_of_an_opaque_obligation_are_those_of_a_lift(no_verus):
    path = Path(__file__).parents[2] / "fixtures" / "prefix.rs"
    hardest = vcot_lift.explain_program(path).obligations[0]
    lifted = [line.strip() for line in vcot_lift.lift(path).text.split("\n")]
    assert hardest.leap > 3 and len(hardest.chain) > 1
    assert [line.text for line in hardest.chain if line.text.strip() not in lifted] == []


def test_the_terminal_shows_failures_trust_and_vacuity(explained):
    failing, trust = (
        re.sub(r"\x1b\[\d+m", "", text.render(explained(name))) for name in ("failing.rs", "trust.rs")
    )
    assert "failed: assertion, in `wrong`" in failing and "unproved assertion" in failing
    assert "warning: the proof of `vacuous_preconditions` is vacuous" in trust and "= it trusts:" in trust


def test_a_log_that_we_do_not_understand_is_reported(no_verus, program, command):
    program("origins.rs")
    stored = program("origins.rs.vcot")
    stored.write_bytes(lzma.compress(lzma.decompress(stored.read_bytes()).replace(b"DeadEnd", b"BlindAlley")))
    done = command("explain", "origins.rs", "--json")
    (warning,) = json.loads(done.stdout)["tool_warnings"]
    assert "`BlindAlley`" in warning and warning.endswith("this affects `origins::user`")
    assert f"warning: {warning}" in done.stderr


def test_the_command_prints_spans_like_rustc(verus, program, command):
    program("lemma.rs", LEMMA)
    done = command("explain", "lemma.rs", "--line", "7")
    assert done.returncode == 0
    assert (
        "  --> lemma.rs:7:9\n   |\n 7 |         s.push(x).last() > 0,\n   |         ^^^^^^^^^^^^^^^^^^^^ leap"
        in done.stdout
    )
    assert "\x1b" not in done.stdout
    assert "1 obligation (1 proved); 0 hints" in done.stdout


def test_a_failing_file_is_explained_with_exit_code_1(program, command):
    program("failing.rs.vcot")
    page = program("failing.rs").with_name("out.html")
    done = command("explain", "failing.rs", "--json", "--function", "wrong", "--html", "out.html")
    record = json.loads(done.stdout)
    assert (done.returncode, record["verified"], record["verdicts"]) == (1, False, "solver-checked")
    assert [function["name"] for function in record["functions"]] == ["wrong"]
    assert record["obligations"][0]["status"] == "failed"
    assert "does not verify" in page.read_text()


def test_a_file_as_people_save_it_is_explained_alike(verus, program):
    saved = "\ufeff" + LEMMA.replace("    ", "\t").replace("\n", "\r\n").replace(
        "\tassert", "\t/* é→ */ assert"
    )
    explanation = vcot_lift.explain_program(program("my lemma.v2.rs", saved))
    assert [(hint.line, hint.text, hint.verdict) for hint in explanation.hints] == [
        (9, "assert(x > -1);", "removable")
    ]
    assert on_line(explanation, 7).text == "s.push(x).last() > 0"


def test_a_capture_is_enough(verus, program, request):
    path = program("lemma.rs", LEMMA)
    vcot_lift.capture(path)
    request.getfixturevalue("no_verus")
    explanation = vcot_lift.explain_program(path, line=9)
    assert [hint.verdict for hint in explanation.hints] == ["removable"]
    assert [cited.text for cited in on_line(explanation, 9).rests_on] == ["x > 0"]


@pytest.mark.parametrize(
    ("code", "options", "error", "message"),
    [
        (LEMMA, {"line": 1}, BadInput, "line 1 of .* is in no function"),
        (LEMMA, {"functions": ["shrinks"]}, BadInput, "proves nothing about shrinks"),
        (LEMMA.replace("x > -1", "y > -1"), {}, Refused, "cannot find value `y`"),
    ],
)
def test_what_cannot_be_explained_is_refused(verus, program, code, options, error, message):
    with pytest.raises(error, match=message):
        vcot_lift.explain_program(program("lemma.rs", code), **options)


def test_the_page_may_not_replace_the_program(program, command):
    path = program("lemma.rs", LEMMA)
    assert command("explain", "lemma.rs", "--html", "lemma.rs").returncode == 2
    assert path.read_text() == LEMMA
