"""Typed clause templates, and the proposer that enumerates them when there is no model."""

from collections.abc import Iterator
from itertools import combinations, permutations, product, zip_longest

from vcot_lift.spec.mutants import without_proof
from vcot_lift.spec.operands import Grammar, Operand, fitted
from vcot_lift.spec.reduce import greedy_cover
from vcot_lift.spec.search import Examples, History, Move
from vcot_lift.spec.target import SpecTarget
from vcot_lift.spec.types import BOOL, Collection, Scalar, is_integer
from vcot_lift.verus.syntax.lexer import token_tree, tokenize

_PER_PROBE = 200
_LONGEST_RESTATED = 80
_ONLY_EXECUTABLE = {"mut", "while", "loop", "for", "return"}


def _each(items: Operand, body: str, bound: str | None = None) -> str:
    return f"forall|i: int| 0 <= i < {bound or items.length} ==> {body}"


def _some(items: Operand, body: str) -> str:
    return f"exists|i: int| 0 <= i < {items.length} && {body}"


def _pairs(items: Operand, relation: str, of: str = "") -> str:
    related = f"{items.trigger()}{of} {relation} {items.trigger('j')}{of}"
    return f"forall|i: int, j: int| 0 <= i < j < {items.length} ==> {related}"


def equations(output: Operand, grammar: Grammar) -> Iterator[str]:
    """The output as one expression of the inputs."""
    if isinstance(output.type, Collection):
        yield from (
            f"{output.length} == {length}" for length in fitted(output.size, grammar.numbers, grammar.calls)
        )
        yield from (f"{output.text} == {other.text}" for other in grammar.like(output))
    elif is_integer(output.type):
        yield from (f"{output.text} == {value}" for value in fitted(output, grammar.numbers, grammar.calls))
    yield from (f"{output.text} == {call}" for call in grammar.applications(output.type))


def compositions(output: Operand, grammar: Grammar) -> Iterator[str]:
    """The output as a quantified fact, a count, or pieces of the inputs."""
    if output.type == BOOL:
        yield from (f"{output.text} == ({fact})" for fact in _facts(grammar))
    for items in grammar.sequences if is_integer(output.type) else ():
        yield from (f"{output.text} == {kept}.len()" for kept in _filters(items, grammar))
    for items in grammar.like(output) if isinstance(output.type, Collection) else ():
        yield from (f"{output.text} == {value}" for value in _rearrangements(items, grammar))


def _facts(grammar: Grammar) -> Iterator[str]:
    for items in grammar.sequences:
        for test in grammar.tests(items.element):
            yield _some(items, test.format(items.trigger()))
            yield _each(items, test.format(items.trigger()))
        yield from (
            _pairs(items, relation) for relation in ("<=", "<", "!=", "==") if is_integer(items.element)
        )
        if isinstance(items.element, Collection):
            yield _pairs(items, "==", of="@.len()")
        for other in grammar.like(items):
            yield f"{items.text} == {other.text}"
            yield _some(items, f"{other.text}.contains({items.trigger()})")
            yield _each(items, f"{other.text}.contains({items.trigger()})")
    for scalar in grammar.scalars:
        yield from (test.format(scalar.text) for test in grammar.tests(scalar.type))


def _filters(items: Operand, grammar: Grammar) -> Iterator[str]:
    name = grammar.fresh("x")
    for test in grammar.tests(items.element):
        yield f"{items.text}.filter(|{name}: {items.element.rust}| {test.format(name)})"


def _rearrangements(items: Operand, grammar: Grammar) -> Iterator[str]:
    whole = items.text
    yield from (f"{whole}.reverse()", *_filters(items, grammar))
    for other in grammar.like(items):
        yield from (f"{whole} + {other.text}", f"{whole}.drop_last() + {other.text}")
    for scalar in grammar.scalars:
        at = f"{scalar.text} as int"
        if scalar.type == items.element:
            yield f"{whole}.push({scalar.text})"
        if scalar.type.rust == "usize":
            yield from (
                f"{whole}.take({at})",
                f"{whole}.skip({at})",
                f"{whole}.skip({at}) + {whole}.take({at})",
            )
            yield from (f"{whole}.remove({at})", f"{whole}.remove({scalar.text} - 1)")


def elementwise(output: Operand, grammar: Grammar) -> Iterator[str]:
    """Each element of the output, from the same position of the inputs."""
    if not isinstance(output.type, Collection):
        return
    element = output.element
    values: list[str] = []
    if is_integer(element):
        sources = [items for items in grammar.sequences if is_integer(items.element)]
        values += fitted(output.first, grammar.numbers, grammar.calls)
        values += ["i", *(f"{items.at()} * {items.at()}" for items in sources)]
        for left, right in permutations(sources, 2):
            operators = "+-*/%" + "^&|" * (left.element == right.element)
            values += [f"{left.at()} {operator} {right.at()}" for operator in operators]
        for items, amount in product(sources, grammar.operands(element)):
            values += [f"{items.at()} {operator} {amount}" for operator in "+*"]
        values += grammar.applications(element, index="i")
    for items in grammar.sequences:
        if isinstance(items.element, Collection) and items.element.element == element:
            values += [f"{items.at()}@[0]", f"{items.at()}@.last()"]
    for items in grammar.like(output) if isinstance(element, Scalar) else ():
        values += [items.at(), items.at(f"{items.length} - 1 - i")]
        for old, new in permutations(grammar.operands(element), 2):
            values.append(f"(if {items.at()} == {old} {{ {new} }} else {{ {items.at()} }})")
        for test, new in product(grammar.predicates(element), grammar.operands(element)):
            values.append(f"(if {test.format(items.at())} {{ {new} }} else {{ {items.at()} }})")
    yield from (_each(output, f"{output.trigger()} == {value}") for value in values)


def properties(output: Operand, grammar: Grammar) -> Iterator[str]:
    """What a search, an extreme or a selection satisfies."""
    if isinstance(output.type, Collection) and isinstance(output.element, Scalar):
        yield from _of_selection(output, grammar)
        for rows in grammar.sequences:
            if isinstance(rows.element, Collection) and rows.element.element == output.element:
                yield _some(rows, f"{rows.trigger()}@ == {output.text}")
                for order in ("<=", ">="):
                    yield _each(rows, f"{rows.trigger()}@.len() {order} {output.length}")
    for items in grammar.sequences if is_integer(output.type) else ():
        if is_integer(items.element):
            yield _some(items, f"{items.trigger()} == {output.text}")
            yield from (_each(items, f"{items.trigger()} {order} {output.text}") for order in ("<=", ">="))
        found, inside = items.at(f"{output.text} as int"), f"0 <= {output.text} < {items.length}"
        yield inside
        for order in ("<=", ">=") if is_integer(items.element) else ():
            yield f"{inside} && {_each(items, f'{items.trigger()} {order} {found}')}"
        for test in grammar.tests(items.element):
            misses = f"!({test.format(items.trigger())})"
            first = f"{test.format(found)} && {_each(items, misses, output.text)}"
            yield f"if {inside} {{ {first} }} else {{ {_each(items, misses)} }}"


def _of_selection(output: Operand, grammar: Grammar) -> Iterator[str]:
    item = output.trigger()
    yield f"{output.text}.no_duplicates()"
    yield from (_pairs(output, order) for order in ("<=", ">=") if is_integer(output.element))
    yield from (_each(output, test.format(item)) for test in grammar.tests(output.element))
    for items in grammar.like(output):
        yield f"{output.text}.to_multiset() == {items.text}.to_multiset()"
        yield from (_each(output, f"{sign}{items.text}.contains({item})") for sign in ("", "!"))
        kept = f"{output.text}.contains({items.trigger()})"
        yield _each(items, kept)
        for other, sign in product(grammar.like(items), ("", "!")):
            yield _each(items, f"{kept} || {sign}{other.text}.contains({items.at()})")
    for left, right in combinations(grammar.like(output), 2):
        yield _each(output, f"{left.text}.contains({item}) != {right.text}.contains({output.at()})")


def bounds(output: Operand, grammar: Grammar) -> Iterator[str]:
    """Inequalities, for when nothing exact is found."""
    number = output.size if isinstance(output.type, Collection) else output
    limits = [other.text for other in grammar.numbers]
    limits += [f"{left} + {right}" for left, right in combinations(limits, 2)] + ["0", "1"]
    for limit, order in product(limits, ("<=", ">=")) if is_integer(number.type) else ():
        yield f"{number.text} {order} {limit}"


def absences(grammar: Grammar) -> Iterator[str]:
    """When an optional output is `None`."""
    return (f"({option} is None) == ({fact})" for option in grammar.options for fact in _facts(grammar))


def _restated(target: SpecTarget) -> list[str]:
    """The body as the value of the result, if it is short and could be read as a specification."""
    body = without_proof(target.body)[1:-1].strip()
    words = [token.text for token in tokenize(body)]
    if len(words) > _LONGEST_RESTATED or _ONLY_EXECUTABLE.intersection(words) or not target.returns_value:
        return []
    text = body if "//" in body or '"' in body else " ".join(line.strip() for line in body.splitlines())
    value = f"({{ {text} }})" if ";" in words else text if len(token_tree(body)) == 1 else f"({text})"
    return [f"{target.result_name} == {value}"]


class Enumerator:
    """Probes one family of templates at a time, and submits few correct clauses that reject the most.

    Mutants are few and crude, so it holds back until outputs that are almost right are rejected too.
    """

    def __init__(self, examples: Examples) -> None:
        grammar = Grammar(examples)
        self._everything = len(examples.wrong) + len(examples.near)
        self._submitted: list[str] = []
        self._probes = []
        for family in (equations, elementwise, compositions, properties, bounds):
            self._probes += (
                [restated] if family is bounds and (restated := _restated(examples.target)) else []
            )
            by_output = [[o.guarded(clause) for clause in family(o, grammar)] for o in grammar.outputs]
            by_output.append(list(absences(grammar)) if family is properties else [])
            # In turns, so that the limit leaves each output its likeliest clauses.
            clauses = dict.fromkeys(clause for row in zip_longest(*by_output) for clause in row if clause)
            self._probes += [list(clauses)[:_PER_PROBE]] * bool(clauses)

    def __call__(self, history: History) -> Move:
        feedback = (item for turn in history.turns for item in turn.feedback if not item.fault)
        correct = {item.clause: item.rejects | item.rejects_near for item in feedback}
        is_exact = len(frozenset().union(*correct.values())) == self._everything
        cover = greedy_cover(list(correct), correct.__getitem__)
        clauses = [clause for clause in correct if clause in cover]
        if clauses != self._submitted and (is_exact or not self._probes or history.turns_left == 1):
            self._submitted = clauses
            return Move("submit", clauses)
        return Move("probe", self._probes.pop(0)) if self._probes else Move("stop")
