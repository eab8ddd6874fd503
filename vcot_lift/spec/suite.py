"""A function's test suite, and its JSON Lines form."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from vcot_lift.errors import BadInput
from vcot_lift.evaluate.values import Values
from vcot_lift.files import read_text
from vcot_lift.outputs import Inputs
from vcot_lift.spec.harness import Failure, Outcome
from vcot_lift.spec.target import SpecTarget
from vcot_lift.toolchain.crate_files import crate_files

_HEADER = {"format": "vcot-lift-spec-suite", "version": 1}
_CLASSES = {True: "valid", False: "invalid", None: "unknown"}


class Adversary(NamedTuple):
    """An output that is not the real one, where it came from, and which specification accepts it."""

    output: Values
    source: str
    accepted_by: str


@dataclass(eq=False)
class Case:
    """One input. Only a valid one is run."""

    input: Values
    valid: bool | None
    violates: tuple[int, ...] = ()
    """The positions of the `requires` clauses that it is known to break."""
    outcome: Outcome | None = None
    unexpected: list[Adversary] = field(default_factory=list)
    kills: frozenset[int] = frozenset()
    """The positions of the mutants that behave otherwise on it."""

    @property
    def output(self) -> Values | None:
        return None if isinstance(self.outcome, Failure) else self.outcome


@dataclass(frozen=True)
class Suite:
    target: SpecTarget
    cases: list[Case]
    mutants: list[str]
    program: Path | None = None
    """The crate that it tests."""

    @property
    def killed(self) -> frozenset[int]:
        return frozenset().union(*(case.kills for case in self.cases))

    def counts(self) -> dict[str, int]:
        return {
            "inputs": len(self.cases),
            **{name: sum(case.valid is valid for case in self.cases) for valid, name in _CLASSES.items()},
            "without_result": sum(isinstance(case.outcome, Failure) for case in self.cases),
            "unexpected_outputs": sum(len(case.unexpected) for case in self.cases),
            "mutants": len(self.mutants),
            "mutants_killed": len(self.killed),
        }

    def records(self) -> Iterator[dict[str, Any]]:
        name, outputs = self.target.name, self.target.outputs
        yield {"function": name, "mutants": self.mutants}
        for case in self.cases:
            record = {
                "function": name,
                "input": self.target.inputs.to_json(case.input),
                "class": _CLASSES[case.valid],
            }
            if case.output is not None:
                unexpected = [a._asdict() | {"output": outputs.to_json(a.output)} for a in case.unexpected]
                yield record | {
                    "output": outputs.to_json(case.output),
                    "unexpected": unexpected,
                    "kills": sorted(case.kills),
                }
            else:
                yield record | ({"failure": case.outcome} if case.outcome else {"violates": case.violates})


def write_suites(path: Path, suites: Iterable[Suite]) -> None:
    """Write the suites of any number of functions as one JSON Lines file."""
    suites = list(suites)
    inputs = Inputs(file for root in {s.program for s in suites} if root for file in crate_files(root))
    inputs.check(path)
    records = [_HEADER, *(record for suite in suites for record in suite.records())]
    inputs.write(path, "".join(json.dumps(record) + "\n" for record in records))


def read_records(path: Path) -> dict[str, list[dict[str, Any]]]:
    """The cases in a suite file, by function, before their types are known."""
    by_function: dict[str, list[dict[str, Any]]] = {}
    try:
        header, *records = map(
            json.loads, filter(str.strip, read_text(path).removeprefix("\ufeff").split("\n"))
        )
        if header != _HEADER:
            raise ValueError(f"it does not start with {json.dumps(_HEADER)}")
        for record in records:
            if "input" in record:
                by_function.setdefault(str(record["function"]), []).append(record)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise BadInput(f"{path} is not a suite that this version can read: {error}") from None
    return by_function


def read_case(target: SpecTarget, record: dict[str, Any]) -> Case:
    """The case of a record. Names may have changed since, so values are matched by position."""

    def values(is_output: bool, data: dict[str, Any]) -> Values:
        variables = target.outputs if is_output else target.inputs
        names = [variable.name for variable in variables]
        if data.keys() != set(names) and len(data) == len(names):
            data = dict(zip(names, data.values(), strict=True))
        return variables.from_json(data)

    try:
        valid = {name: valid for valid, name in _CLASSES.items()}[record["class"]]
        case = Case(values(False, record["input"]), valid, tuple(record.get("violates", ())))
        case.kills = frozenset(record.get("kills", ()))
        case.outcome = Failure(record["failure"]) if "failure" in record else None
        if "output" in record:
            case.outcome = values(True, record["output"])
            case.unexpected = [
                Adversary(**a | {"output": values(True, a["output"])}) for a in record["unexpected"]
            ]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise BadInput(f"the suite does not fit the signature of `{target.name}`: {error}") from None
    return case
