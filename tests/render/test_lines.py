"""Terms and steps as text, at the end of `evens_ascend(n: nat, k: int)`."""

import pytest
from captured import chains_of, obligation_at, printer_at

from vcot_lift.argue.facts import Fact
from vcot_lift.argue.steps import Assert, Cases, Choose, Forall
from vcot_lift.render.aliases import aliases
from vcot_lift.render.lines import CannotWrite, Lines
from vcot_lift.render.writer import write
from vcot_lift.smt.reader import read_term
from vcot_lift.vc.reasons import Reason


@pytest.fixture
def printer():
    vc, obligation = obligation_at("closures.rs", 20)
    return printer_at(vc.body.point(obligation))


def asserting(claim, *reasons):
    return Assert(read_term(claim), tuple(Fact("", None, None, [], Reason("", phrase)) for phrase in reasons))


def laid_out(printer, *steps):
    return ["    " * line.depth + line.text for line in Lines(printer, None).block(steps)]


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("(and (<= 0 k!) (< k! n!))", "0 <= k < n"),
        ("(and (<= 0 k!) (< 1 n!))", "0 <= k && 1 < n"),
        ("(not (< k! n!))", "k >= n"),
        ("(not (or (= k! 0) (= k! 1)))", "!(k == 0 || k == 1)"),
        ("(Mul (Sub k! 1) (Sub 0 k!))", "(k - 1) * -k"),
        ("(EucDiv n! k!)", "n as int / k"),
        ("(<= k! 4294967295)", "k <= u32::MAX"),
        ("(ite (< k! 0) n! k!)", "if k < 0 { n as int } else { k }"),
        ("(exists ((k$ Int)) (< k$ k!))", "exists|j: int| j < k"),
    ],
)
def test_a_term(term, text, printer):
    assert printer.formula(read_term(term)) == text


def test_cases_chain_and_each_reason_is_given_once(printer):
    inner = Cases(read_term("(= k! 1)"), body=(asserting("(< 1 n!)"),), otherwise=(asserting("(< 2 n!)"),))
    outer = Cases(read_term("(< k! 1)"), body=(asserting("false", "f", "g", "f"),), otherwise=(inner,))
    assert laid_out(printer, outer) == [
        "if k < 1 {",
        "    assert(false); // by f, g",
        "} else if k == 1 {",
        "    assert(1 < n);",
        "} else {",
        "    assert(2 < n);",
        "}",
    ]


def test_a_chosen_name_stays_taken_and_that_of_a_forall_is_free_again(printer):
    every = Forall(read_term("(forall ((i$ Int)) (=> (< i$ k!) (< i$ n!)))"), body=(asserting("(< i$ n!)"),))
    some = Choose(read_term("(exists ((i$ Int)) (< i$ k!))"))
    assert laid_out(printer, every, some, Forall(read_term("(forall ((k$ Int)) (<= k$ k$))"))) == [
        "assert forall|i: int| i < k implies i < n by {",
        "    assert(i < n);",
        "}",
        "let i = choose|i: int| i < k;",
        "assert forall|j: int| j <= j by {}",
    ]


def test_a_step_with_no_spelling_is_the_one_blamed(printer):
    good, bad = asserting("(< k! n!)"), asserting("(< k! tmp%1)")
    with pytest.raises(CannotWrite) as failure:
        laid_out(printer, good, bad)
    assert failure.value.steps == [bad]


@pytest.mark.parametrize(
    ("term", "uses", "names"),
    [
        ("(vstd!seq.Seq.push.? s x)", 2, []),
        ("(vstd!seq.Seq.push.? s x)", 3, ["extended"]),
        ("(vstd!seq.Seq.push.? s k$)", 3, []),
        ("(own!push.? s x)", 3, []),
        ("(vstd!seq.Seq.subrange.? s 0 (Add i 1))", 3, ["longer_prefix"]),
        ("(vstd!seq.Seq.subrange.? s 1 (Sub i 1))", 3, ["shorter_segment"]),
    ],
)
def test_a_closed_collection_that_is_used_three_times_gets_a_let(term, uses, names):
    assert list(aliases(tuple(asserting(f"(p {term} {n})") for n in range(uses))).values()) == names


def test_goals_are_named_only_where_several_share_a_point(no_verus):
    def comments(chains):
        lines = (splice.text.strip() for splice in write(chains)[1].splices)
        return [line for line in lines if line.startswith("// postcondition")]

    chains = chains_of("stock.rs")
    assert comments(chains) == [
        "// postcondition: stock.insert(item, amount).contains_key(other)",
        "// postcondition: all_in_stock(stock.insert(item, amount))",
    ]
    assert comments(chains[:1]) == []
