"""Small values out of Z3's models.

Verus's theory is incomplete, so a model is only a guess. What it suggests is checked like any other value.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress

from vcot_lift.encoding.log import Log
from vcot_lift.encoding.relevance import background
from vcot_lift.encoding.symbols import parameter
from vcot_lift.evaluate.values import Value, Values, Variant
from vcot_lift.smt import sexp
from vcot_lift.solve.process import Rejected
from vcot_lift.solve.session import Session, Solver
from vcot_lift.spec import probes
from vcot_lift.spec.generate import smallest
from vcot_lift.spec.target import Formals, SpecTarget
from vcot_lift.spec.tightness import SUFFIXES, TwoOutputs
from vcot_lift.spec.types import BOOL, Adt, Collection, Scalar, ValueType, parts, through
from vcot_lift.spec.values import fits

_LONGEST = 3
_DEEPEST = 3
_RLIMIT = 1_000_000
_ANY_INPUT, _ANY_WEAKNESS = "vcot_any_input", "vcot_any_weakness"

Reading = Callable[[Mapping[str, int]], Value]


class ModelSearch:
    """Two lemmas that ought to fail: no input is valid, and no two outputs differ.

    Each number that makes up a small value is tied to an integer parameter, which a model gives directly.
    """

    def __init__(self, target: SpecTarget, premise: TwoOutputs) -> None:
        self._unknowns: list[str] = []
        self._ties: list[str] = []
        self._input = self._all(target.inputs, "")
        self._outputs = [self._all(target.outputs, suffix) for suffix in SUFFIXES]
        signature = [*premise.signature, *(f"{name}: int" for name in self._unknowns)]
        given = [*self._ties, *premise.valid]
        self.lemmas = {
            _ANY_INPUT: probes.lemma(_ANY_INPUT, signature, given, ["false"]),
            _ANY_WEAKNESS: probes.lemma(_ANY_WEAKNESS, signature, given + premise.accepted, [premise.same]),
        }

    def suggestions(self, log: Log, solver: Solver) -> dict[Values, list[Values]]:
        """Inputs that may be valid, each with outputs that may be accepted."""
        found: dict[Values, list[Values]] = {}
        for query in log.queries:
            if (name := query.function.rpartition("::")[2]) not in self.lemmas or not self._unknowns:
                continue
            with solver.session([command.text for command in background(query)], "models") as session:
                if session.check((), tuple(query.preamble), _RLIMIT).proved:
                    continue
                with suppress(Rejected):  # Z3 has no model when it gave up early.
                    model = self._read(session)
                    outputs = [read(model) for read in self._outputs] if name == _ANY_WEAKNESS else []
                    found.setdefault(self._input(model), []).extend(outputs)
        return found

    def _read(self, session: Session) -> dict[str, int]:
        answer = session.ask(f"(get-value ({' '.join(map(parameter, self._unknowns))}))")
        texts = [sexp.show(sexp.items(pair)[1]) for pair in sexp.items(sexp.parse(answer)[0])]
        numbers = [int("".join(text.strip("()").split())) for text in texts]
        return dict(zip(self._unknowns, numbers, strict=True))

    def _all(self, variables: Formals, suffix: str) -> Reading:
        readings = [self._value(*probes.contents(variable, suffix), 0) for variable in variables]
        return lambda model: tuple(read(model) for read in readings)

    def _number(self, expression: str) -> str:
        self._unknowns.append(name := f"vcot_number_{len(self._unknowns)}")
        self._ties.append(f"{name} == ({expression}) as int")
        return name

    def _value(self, type_: ValueType, expression: str, depth: int) -> Reading:
        match type_:
            case Scalar() if type_ == BOOL:
                flag = self._number(f"if {expression} {{ 1int }} else {{ 0int }}")
                return lambda model: model[flag] == 1
            case Scalar() as scalar:
                number = self._number(expression)
                return lambda model: model[number] if fits(scalar, model[number]) else smallest(scalar)
            case Collection(element=element, length=fixed) if depth < _DEEPEST and (fixed or 0) <= _LONGEST:
                length = self._number(f"{expression}@.len()")
                self._ties.append(f"{length} <= {_LONGEST}" if fixed is None else f"{length} == {fixed}")
                items = [
                    self._value(*through(element, f"{expression}@[{n}]"), depth + 1) for n in range(_LONGEST)
                ]
                return lambda model: tuple(
                    read(model) for read in items[: model[length] if fixed is None else fixed]
                )
            case Adt() if depth < _DEEPEST:
                return self._datatype(type_, expression, depth)
        return lambda _: smallest(type_)

    def _datatype(self, type_: Adt, expression: str, depth: int) -> Reading:
        variants = [
            (name, self._value(BOOL, test, depth), [self._value(*field, depth + 1) for field in fields])
            for name, (test, fields) in zip(type_.variants, parts(type_, expression), strict=True)
        ]

        def read(model: Mapping[str, int]) -> Value:
            name, _, fields = next((variant for variant in variants if variant[1](model)), variants[0])
            return Variant(name, tuple(field(model) for field in fields))

        return read
