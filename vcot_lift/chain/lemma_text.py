"""Write the lemma that a step calls."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from vcot_lift.chain.lines import Lines
from vcot_lift.chain.steps import Call
from vcot_lift.decompile.expression import INT, Expression, Unwritable, is_integer
from vcot_lift.decompile.paths import Paths
from vcot_lift.decompile.printer import Printer
from vcot_lift.decompile.symbols import is_of_collections, rust_path
from vcot_lift.smt.terms import conjoin, subterms
from vcot_lift.verus.edits import Line
from vcot_lift.verus.sst import Type

_STORING = ("push", "update", "insert")


@dataclass(frozen=True)
class LemmaText:
    wanted_name: str
    lines: list[Line]  # the first starts just after the name
    arguments: str

    @property
    def key(self) -> tuple[str, ...]:
        """Its statement. Calls with one statement share a lemma."""
        return tuple(line.text for line in self.lines[: [line.text for line in self.lines].index("{")])


def lemma_text(call: Call, caller: Printer, paths: Paths, new_printer: Callable[[], Printer]) -> LemmaText:
    printer = new_printer()
    operations = [
        (rust_path(t.op).rpartition("::")[2], t) for t in subterms(call.ensures) if is_of_collections(t.op)
    ]
    stored = [term.args[-1] for name, term in operations if name in _STORING]
    declared: dict[str, Type] = {}
    arguments: list[Expression] = []
    for parameter, argument in zip(call.parameters, call.arguments, strict=True):
        value = caller.expression(argument).value()
        is_index = is_integer(value.type) and parameter not in stored
        type_ = INT if is_index else value.type
        choices = "ijnm" if is_index else "stu" if type_.name.startswith("vstd::") else "xyz"
        wanted = next((name for name in choices if name not in declared), choices[0])
        declared[printer.define(parameter, wanted, type_)] = type_
        arguments.append(value.converted(type_))
    generics = ", ".join(dict.fromkeys(name for type_ in declared.values() for name in _generics(type_)))
    signature = ", ".join(f"{name}: {paths.type(type_)}" for name, type_ in declared.items())
    lines = [Line(0, f"{f'<{generics}>' * bool(generics)}({signature})", call)]
    for keyword, clause in (("requires", call.requires), ("ensures", (call.ensures,))):
        if clause:
            lines += [Line(1, keyword, call), Line(2, printer.formula(conjoin(clause)) + ",", call)]
    body = Lines(printer, lambda _: "").block(call.body)
    lines += [Line(0, "{", call), *(line._replace(depth=line.depth + 1) for line in body), Line(0, "}", call)]
    named_after = dict.fromkeys(name for name, _ in operations if name not in ("len", "index"))
    return LemmaText("_".join(["lemma", *named_after]), lines, ", ".join(a.text for a in arguments))


def _generics(type_: Type) -> Iterator[str]:
    """The type parameters in a type. Outside vstd's collections they may need bounds that we cannot state."""
    if type_.name in ("Self", "&", "&mut") or (type_.args and not type_.name.startswith(("vstd::", "tuple"))):
        raise Unwritable
    if type_.name[0].isupper() and "::" not in type_.name:
        yield type_.name
    for argument in type_.args:
        yield from _generics(argument)
