"""Print calls, constructors and fields. Signatures come from the logs, so any crate's items work."""

from __future__ import annotations

from collections.abc import Callable

from vcot_lift.encoding.log import Log
from vcot_lift.encoding.sst import Declaration, Sst
from vcot_lift.encoding.symbols import (
    ARRAY_INDEX,
    ARRAY_VIEW,
    CURRENT,
    VIEW,
    Member,
    arrow_field,
    as_called,
    has_numbered_impl,
    is_application,
    is_of_collections,
    is_spec_function,
    item_name,
    member,
    rust_path,
)
from vcot_lift.encoding.types import BOOL, INT, UNKNOWN, Type, type_arguments
from vcot_lift.render.expression import LITERAL, Expression, Precedence, Unwritable, bare, infix, is_integer
from vcot_lift.render.paths import Paths
from vcot_lift.smt.terms import Term, subterms

_SEQUENCES = ("alloc::vec::Vec", "slice", "array")
# Verus replaces these standard methods by their specifications, and people write the methods.
_STANDARD_METHODS = {
    "spec_vec_len": "len", "spec_slice_len": "len", "spec_unwrap": "unwrap",
    "is_some": "is_some", "is_none": "is_none", "is_ok": "is_ok", "is_err": "is_err",
}  # fmt: skip


def view_type(viewed: Type) -> Type:
    container = bare(viewed)
    if container.name in ("str", "alloc::string::String"):
        return Type("vstd::seq::Seq", (Type("char"),))
    return Type("vstd::seq::Seq", container.args[:1]) if container.name in _SEQUENCES else UNKNOWN


class Applications:
    def __init__(self, log: Log, sst: Sst, paths: Paths, expression: Callable[..., Expression]) -> None:
        self._log, self._sst, self._paths, self._expression = log, sst, paths, expression

    def expression(self, term: Term, wanted: Type) -> Expression:
        if term.op == CURRENT:  # stays a reference until something needs the value
            return self._expression(term.args[0])
        if term.op == ARRAY_INDEX:
            array, index = map(self._expression, term.args[-2:])
            return array.then(f"[{index.converted(INT).text}]", type_arguments(term.args[:2])[0])
        if is_application(term):
            return self._apply(*map(self._expression, term.args))
        if found := member(term.op):
            return self._member(found, term, bare(wanted))
        if is_spec_function(term.op) and (declaration := self._sst.declaration(rust_path(term.op))):
            return self._call(declaration, term)
        raise Unwritable

    def expected(self, value: Term, within: Term) -> Type:
        """The type of `value`, going by a function that is applied to it."""
        for term in subterms(within):
            if is_spec_function(term.op) and (declaration := self._sst.declaration(rust_path(term.op))):
                count = 2 * len(declaration.generics)
                given = dict(zip(declaration.generics, type_arguments(term.args[:count]), strict=False))
                types = dict(zip(term.args[count:], declaration.parameters.values(), strict=False))
                if value in types:
                    return bare(types[value].given(given))
        return UNKNOWN

    def _apply(self, function: Expression, *arguments: Expression) -> Expression:
        function = function.value()
        *parameters, result = function.type.args or [UNKNOWN] * (len(arguments) + 1)
        callee = function.text if function.text.isidentifier() else f"({function.text})"
        return Expression(f"{callee}({_listed(list(arguments), parameters)})", result)

    def _call(self, declaration: Declaration, term: Term) -> Expression:
        path, count = rust_path(term.op), 2 * len(declaration.generics)
        name = as_called(path).rpartition("::")[2]
        types = type_arguments(term.args[:count])
        given = dict(zip(declaration.generics, types, strict=False))
        parameters = [type_.given(given) for type_ in declaration.parameters.values()]
        result = declaration.result.given(given)
        values = list(term.args[count:][: len(parameters)])
        if values and item_name(values[0].op) == "to_iset" and name == "contains":
            values[0] = values[0].args[-1]  # what `Set::contains` is inlined to
        if is_of_collections(term.op):
            name, values, parameters = self._as_written(name, values, parameters)
        arguments = list(map(self._expression, values, parameters))
        if name == "add" and path.startswith("vstd::seq"):
            return infix(arguments[0].value(), "+", arguments[1].value(), result, Precedence.SUM)
        if term.op in (VIEW, ARRAY_VIEW):
            return self._view(arguments[0], types[0] if term.op == VIEW else Type("array", types))
        if (name == "index" and is_of_collections(term.op)) or name == "spec_slice_index":
            return arguments[0].then(f"[{arguments[1].converted(parameters[1]).text}]", result)
        if path.startswith("vstd::") and name in _STANDARD_METHODS and len(arguments) == 1:
            return arguments[0].then(f".{_STANDARD_METHODS[name]}()", result)
        is_standard = path.startswith("vstd::") and as_called(path) != path and bool(arguments)
        if is_standard or ("self" in declaration.parameters and self._is_callable(declaration, path)):
            if arguments[0].type == LITERAL or is_integer(arguments[0].type):  # the type picks the `impl`
                arguments[0] = arguments[0].typed(bare(parameters[0]))
            if name == "view" and len(arguments) == 1:  # `@` calls any method of that name
                return arguments[0].then("@", result)
            if field := arrow_field(name):
                return arguments[0].then(f"->{field}", result)
            return arguments[0].then(f".{name}({_listed(arguments[1:], parameters[1:])})", result)
        callee = self._callee(term.op, declaration, types, arguments)
        return Expression(
            callee if declaration.is_constant else f"{callee}({_listed(arguments, parameters)})", result
        )

    def _as_written(
        self, name: str, values: list[Term], types: list[Type]
    ) -> tuple[str, list[Term], list[Type]]:
        """Verus inlines these methods, and the author's are put back."""
        if name == "subrange" and values[1].op == "0" and self._paths.uses("take"):
            return "take", values[::2], types[::2]
        ends = name == "subrange" and item_name(values[2].op) == "len" and values[2].args[-1] is values[0]
        if ends and self._paths.uses("skip"):
            return "skip", values[:2], types[:2]
        is_key = name == "contains" and item_name(values[0].op) == "dom" and is_of_collections(values[0].op)
        if is_key and "multiset" not in values[0].op and self._paths.uses("contains_key"):
            return "contains_key", [values[0].args[-1], values[1]], [UNKNOWN, types[1]]
        return name, values, types

    def _is_callable(self, method: Declaration, path: str) -> bool:
        """A trait's method needs the trait in scope. vstd's prelude has those for the standard types."""
        trait = path.rpartition("::")[0]
        return not method.of_trait or "Additional" in trait or "::" not in self._paths.item(trait)

    def _view(self, viewed: Expression, type_: Type) -> Expression:
        return viewed.then("@", view_type(type_))

    def _callee(
        self, symbol: str, declaration: Declaration, types: tuple[Type, ...], arguments: list[Expression]
    ) -> str:
        path = as_called(self._log.declarations[symbol].owner)  # it names an impl by its type
        owner, _, name = path.rpartition("::")
        if has_numbered_impl(path):  # only a constructor shows which type it belongs to
            if not declaration.result.name.startswith(path.partition("::")[0] + "::"):
                raise Unwritable
            owner = declaration.result.name
        if declaration.of_trait:
            return f"<{self._paths.type(types[0])} as {self._paths.type(Type(owner, types[1:]))}>::{name}"
        # A constructor such as `None` does not show its type, and a closure's type cannot be written here.
        telling = [
            p
            for p, a in zip(declaration.parameters.values(), arguments, strict=False)
            if UNKNOWN not in a.type.args
        ]
        inferred = all(
            any(parameter.mentions(name) for parameter in telling) for name in declaration.generics
        )
        takes_closure = any(argument.type.name == "spec_fn" for argument in arguments)
        generics = "" if inferred or takes_closure else self._paths.turbofish(types)
        if has_numbered_impl(symbol) or self._sst.datatype(owner):
            return f"{self._paths.item(owner)}{generics}::{name}"
        return self._paths.item(path) + generics

    def _member(self, found: Member, term: Term, wanted: Type) -> Expression:
        if found.datatype == "tuple":
            return self._tuple(found, term, wanted)
        datatype = self._sst.datatype(found.datatype)
        if datatype is None:
            raise Unwritable
        fields = datatype.variants[found.variant]
        is_struct = list(datatype.variants) == [found.datatype.rpartition("::")[2]]
        if found.is_test:
            tested = self._expression(term.args[0])
            tested = tested.value() if tested.type.name == "&mut" else tested.then("")
            return Expression(f"{tested.text} is {found.variant}", BOOL, Precedence.COMPARISON)
        if found.field is None:
            prefix = self._paths.item(found.datatype)
            name = (
                found.variant
                if prefix in ("Option", "Result")
                else prefix
                if is_struct
                else f"{prefix}::{found.variant}"
            )
            given = dict(zip(datatype.generics, _parts(wanted, found, len(datatype.generics)), strict=True))
            values = [
                self._argument(value, type_.given(given)).text
                for value, type_ in zip(term.args, fields.values(), strict=True)
            ]
            return _constructed(
                name,
                datatype.brackets[found.variant],
                dict(zip(fields, values, strict=True)),
                Type(found.datatype, (UNKNOWN,) * len(given)),
            )
        owner = self._expression(term.args[-1])
        types = type_arguments(term.args[:-1]) or bare(owner.type).args or [UNKNOWN] * len(datatype.generics)
        type_ = fields[found.field].given(dict(zip(datatype.generics, types, strict=False)))
        if is_struct:
            return owner.then(f".{found.field}", type_)
        shared = sum(found.field in others for others in datatype.variants.values()) > 1
        return owner.then(
            f"->{found.variant}_{found.field}" if shared or found.field.isdigit() else f"->{found.field}",
            type_,
        )

    def _tuple(self, found: Member, term: Term, wanted: Type) -> Expression:
        if found.is_test:
            return Expression("true", BOOL)
        if found.field is None:
            parts = list(map(self._argument, term.args, _parts(wanted, found, len(term.args))))
            text = ", ".join(part.text for part in parts) + "," * (len(parts) == 1)
            return Expression(f"({text})", Type("tuple", tuple(part.type for part in parts)))
        whole = self._expression(term.args[-1])
        types = bare(whole.type).args
        return whole.then(f".{found.field}", types[int(found.field)] if types else UNKNOWN)

    def _argument(self, value: Term, wanted: Type) -> Expression:
        return self._expression(value, wanted).converted(wanted)


def _parts(wanted: Type, built: Member, count: int) -> tuple[Type, ...]:
    """The type arguments that the context expects of a constructor."""
    return wanted.args if (wanted.name, len(wanted.args)) == (built.datatype, count) else (UNKNOWN,) * count


def _listed(arguments: list[Expression], parameters: list[Type]) -> str:
    return ", ".join(
        argument.converted(type_).text for argument, type_ in zip(arguments, parameters, strict=True)
    )


def _constructed(name: str, brackets: str, values: dict[str, str], type_: Type) -> Expression:
    if brackets == "{}":
        listed = ", ".join(
            field if field == value else f"{field}: {value}" for field, value in values.items()
        )
        return Expression(f"{name} {{ {listed} }}", type_, Precedence.OPEN)
    return Expression(f"{name}({', '.join(values.values())})" if brackets else name, type_)
