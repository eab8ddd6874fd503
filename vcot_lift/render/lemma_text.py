"""Write the lemma that a step calls."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from vcot_lift.argue.steps import Call
from vcot_lift.edit.insertion import Line
from vcot_lift.encoding.symbols import is_of_collections, item_name
from vcot_lift.encoding.types import INT, UNKNOWN, Type
from vcot_lift.render.expression import Expression, is_integer
from vcot_lift.render.lines import Lines
from vcot_lift.render.paths import Paths
from vcot_lift.render.printer import Printer
from vcot_lift.smt.terms import conjoin, subterms

_STORING = ("push", "update", "insert")


@dataclass(frozen=True)
class LemmaText:
    wanted_name: str
    statement: list[Line]  # the first starts just after the name
    body: list[Line]
    arguments: str


def lemma_text(call: Call, caller: Printer, paths: Paths, new_printer: Callable[[], Printer]) -> LemmaText:
    printer = new_printer()
    operations = [(item_name(t.op), t) for t in subterms(call.ensures) if is_of_collections(t.op)]
    stored = [term.args[-1] for name, term in operations if name in _STORING]
    declared: dict[str, Type] = {}
    arguments: list[Expression] = []
    for parameter, argument in zip(call.parameters, call.arguments, strict=True):
        value = caller.expression(argument).value()
        if value.type.mentions(UNKNOWN.name):
            value = replace(value, type=caller.applications.expected(parameter, call.ensures))
        is_index = is_integer(value.type) and parameter not in stored
        type_ = INT if is_index else value.type
        choices = "ijnm" if is_index else "stu" if type_.name.startswith("vstd::") else "xyz"
        wanted = next((name for name in choices if name not in declared), choices[0])
        declared[printer.define(parameter, wanted, type_)] = type_
        arguments.append(value.converted(type_))
    generics = ", ".join(dict.fromkeys(name for type_ in declared.values() for name in _generics(type_)))
    signature = ", ".join(f"{name}: {paths.type(type_)}" for name, type_ in declared.items())
    lines = [Line(0, f"{f'<{generics}>' * bool(generics)}({signature})")]
    for keyword, clause in (("requires", call.requires), ("ensures", (call.ensures,))):
        if clause:
            lines += [Line(1, keyword), Line(2, printer.formula(conjoin(clause)) + ",")]
    body = [line._replace(depth=line.depth + 1) for line in Lines(printer, lambda _: "").block(call.body)]
    called = re.findall(r"\.(\w+)\(", lines[-1].text)
    named_after = dict.fromkeys(name for name in reversed(called) if name not in ("len", "dom"))
    return LemmaText("_".join(["lemma", *named_after]), lines, body, ", ".join(a.text for a in arguments))


def _generics(type_: Type) -> Iterator[str]:
    """The type parameters in a type."""
    if type_.name[0].isupper() and "::" not in type_.name:
        yield type_.name
    for argument in type_.args:
        yield from _generics(argument)
