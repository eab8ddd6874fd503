"""Split one of Verus's `.smt2` logs into its background theory and its queries."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import NamedTuple

from vcot_lift.encoding.positions import Position, position
from vcot_lift.encoding.quantifier_ids import defining
from vcot_lift.errors import BadInput
from vcot_lift.smt import sexp
from vcot_lift.smt.reader import read_term
from vcot_lift.smt.script import safe_command
from vcot_lift.smt.sexp import Sexp
from vcot_lift.smt.terms import Term

LABEL = "%%location_label%%"
_SPUN_OFF = "query spun off because: "
_QID = re.compile(r":qid\s+([^\s()]+)")
_CLOSURE = re.compile(r":pattern\s+\(\s*\(\s*%%apply%%\d+\s+\(?\s*(%%lambda%%\d+)")
_REVEALED = re.compile(r"\(assert\s+\(\s*fuel_bool_default\s+fuel%([^\s()]+)")
_GATED = re.compile(r"\(assert\s+\(\s*=>\s+\(\s*fuel_bool\s+fuel%([^\s()]+)")
_RLIMIT = re.compile(r":rlimit\s+(\d+)")
_DECLARED = re.compile(r"\(\s*declare-(?:fun|const)\s+(\S+)")

reading_log = sexp.expecting("Verus's SMT log")


class Section(Enum):
    """What Verus emitted a command for."""

    PRELUDE = auto()
    FUEL = auto()
    DATATYPES = auto()
    TRAITS = auto()
    DECLARATION = auto()
    CONTRACT = auto()
    DEFINITION = auto()
    BROADCAST = auto()
    BODY = auto()
    TERMINATION = auto()  # of a spec function
    API_SAFETY = auto()
    FOLLOW_UP = auto()  # a question that only serves to word an error or a warning


class Backend(StrEnum):
    """What decides a query, by the word that asks for it in `assert(..) by (..)`."""

    DEFAULT = ""
    NONLINEAR = "nonlinear_arith"
    BIT_VECTOR = "bit_vector"


_SECTIONS = {
    "Prelude": Section.PRELUDE, "AIR": Section.PRELUDE, "MODULE": Section.FUEL, "Fuel": Section.FUEL,
    "Datatypes": Section.DATATYPES, "Opaque-Type-Constructors": Section.DATATYPES,
    "Trait-Decls": Section.TRAITS, "Trait-Bounds": Section.TRAITS, "Trait-Impl-Axiom": Section.TRAITS,
    "Associated-Type-Decls": Section.TRAITS, "Associated-Type-Impls": Section.TRAITS,
    "Function-Decl": Section.DECLARATION, "Function-Specs": Section.CONTRACT,
    "Function-Axioms": Section.DEFINITION, "Broadcast": Section.BROADCAST,
    "Function-Def": Section.BODY, "Spec-Termination": Section.TERMINATION,
    "Check-Api-Safety": Section.API_SAFETY,
    "Function-Recommends": Section.FOLLOW_UP, "Function-Expand-Errors": Section.FOLLOW_UP,
}  # fmt: skip
_ASKING = (Section.BODY, Section.TERMINATION, Section.API_SAFETY, Section.FOLLOW_UP)
_BACKENDS = {
    "nonlinear": Backend.NONLINEAR, "bitvector": Backend.BIT_VECTOR,
    "profile_rerun": Backend.DEFAULT, "spinoff_all": Backend.DEFAULT,
}  # fmt: skip


class Signature(NamedTuple):
    parameters: tuple[str, ...]
    result: str


class Command(NamedTuple):
    text: str
    section: Section
    owner: str  # the Rust path of the item that Verus emitted it for, if any


@dataclass(frozen=True, eq=False)
class Query:
    """One `check-sat`: a function body, an isolated loop, or an assertion with its own prover."""

    log: Log = field(repr=False)
    section: Section
    function: str
    span: str
    at: Position
    background: int  # how many of the log's commands it sees
    preamble: list[str] = field(repr=False)  # local declarations and assumptions
    messages: dict[str, str]  # label -> what Verus says when it fails
    rlimit: int

    @cached_property
    @reading_log
    def formula(self) -> Term:
        """What must be valid. The last assertion of a query is its negation."""
        return read_term(self.preamble[-1]).args[0].args[0]

    @cached_property
    @reading_log
    def given(self) -> list[Term]:
        """What holds on entry: preconditions, type invariants and fuel."""
        return [read_term(text).args[0] for text in self.preamble[:-1] if sexp.head(text) == "assert"]

    @cached_property
    def declarations(self) -> tuple[str, ...]:
        return tuple(text for text in self.preamble if sexp.head(text) != "assert")

    @cached_property
    @reading_log
    def constants(self) -> dict[str, str]:
        """The sort of each local constant."""
        declared = [sexp.items(text) for text in self.preamble if sexp.head(text) == "declare-const"]
        return {sexp.show(name): sexp.show(sort) for _, name, sort in declared}


class Log:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.backend = Backend.DEFAULT
        self.commands: list[Command] = []
        self.queries: list[Query] = []
        self.declarations: dict[str, Command] = {}
        self.closures: dict[str, str] = {}  # the axiom that defines each
        self.ignored_options: list[str] = []  # those that we do not hand on to Z3
        self._axioms: dict[int, Term] = {}
        try:
            self._read(sexp.parse(text))
        except BadInput as error:
            raise BadInput(f"cannot read Verus's log {name}: {error}") from None

    def _read(self, commands: list[Sexp]) -> None:
        section, owner, comment, span = Section.PRELUDE, "", "", ""
        local: list[str] | None = None  # the commands since `push`
        messages: dict[str, str] = {}
        rlimit, checked = 0, False
        for command in commands:
            operation = sexp.head(command)
            if sexp.is_comment(command):
                comment = str(command).removeprefix(";;").strip()
                # A bit-vector query has its log to itself, and no `push`.
                if local is not None or (self.backend is Backend.BIT_VECTOR and section in _ASKING):
                    span = comment if position(comment) else span
                elif position(comment):
                    span = comment
                elif comment.startswith(_SPUN_OFF) and comment.removeprefix(_SPUN_OFF) in _BACKENDS:
                    self.backend = _BACKENDS[comment.removeprefix(_SPUN_OFF)]
                else:
                    (section, owner), span = _heading(comment), ""
            elif operation == "push":
                local, messages, rlimit = [], {}, 0
            elif operation == "pop":
                local, checked = None, False
            elif checked or operation == "get-info":
                continue  # after a failure Verus asks again, to find further errors
            elif operation == "check-sat":
                at = position(span)
                if (
                    section not in _ASKING
                    or at is None
                    or (local is None) != (self.backend is Backend.BIT_VECTOR)
                ):
                    raise BadInput("a query lacks its heading, its place in the source or its `push`")
                if local is None:
                    local, self.commands = [command.text for command in self.commands], []
                self.queries.append(
                    Query(self, section, owner, span, at, len(self.commands), local, messages, rlimit)
                )
                checked = True
            elif operation == "set-option" and (limit := _RLIMIT.search(sexp.show(command))):
                rlimit = int(limit[1])
            elif text := safe_command(command):
                if (declared := _DECLARED.match(text)) and declared[1].startswith(LABEL):
                    messages[declared[1]] = comment
                if local is None:
                    self.commands.append(Command(text, section, owner))
                else:
                    local.append(text)
                # A closure is declared where it is first used, even inside a query.
                if declared and (local is None or operation == "declare-fun"):
                    self.declarations[declared[1]] = Command(text, section, owner)
                elif operation == "assert" and (closure := _CLOSURE.search(text)):
                    self.closures.setdefault(closure[1], text)
            elif operation == "set-option":
                self.ignored_options += map(sexp.show, sexp.items(command)[1:2])
            else:
                raise BadInput(f"it has the unknown command `{operation}`")
        if local is not None and not checked:
            raise BadInput("it ends inside a query")

    @cached_property
    def quantifiers(self) -> dict[str, list[int]]:
        """For each id, the positions of the commands that hold a quantifier with it."""
        index: dict[str, list[int]] = {}
        for number, command in enumerate(self.commands):
            for qid in _QID.findall(command.text):
                index.setdefault(qid, []).append(number)
        return index

    @reading_log
    def axioms(self, qid: str) -> list[Term]:
        """The background assertions that hold a quantifier with this id."""
        numbers = self.quantifiers.get(qid, [])
        for number in numbers:
            if number not in self._axioms:
                self._axioms[number] = read_term(self.commands[number].text).args[0]
        return [self._axioms[number] for number in numbers]

    def stating(self, qid: str) -> Command | None:
        return self.commands[numbers[0]] if (numbers := self.quantifiers.get(qid)) else None

    @cached_property
    @reading_log
    def constructors(self) -> dict[str, tuple[str, dict[str, str]]]:
        """For each datatype constructor: its sort, and the sort of each raw accessor in field order."""
        found = {}
        for command in self.commands:
            if sexp.head(command.text) == "declare-datatypes":
                _, sorts, datatypes = sexp.items(sexp.parse(command.text)[0])
                for sort, variants in zip(sexp.items(sorts), sexp.items(datatypes), strict=True):
                    for name, *fields in map(sexp.items, sexp.items(variants)):
                        accessors = {str(a): sexp.show(s) for a, s in map(sexp.items, fields)}
                        found[str(name)] = (str(sexp.items(sort)[0]), accessors)
        return found

    @cached_property
    def unfoldings(self) -> frozenset[str]:
        """The ids of the axioms that unfold a recursive definition, or an opaque one where it is revealed."""
        texts = [text for text, section, _ in self.commands if section is Section.DEFINITION]
        transparent = {found[1] for text in texts if (found := _REVEALED.match(text))}
        gated = {found[1] for text in texts if (found := _GATED.match(text))}
        recursive = {qid for qid in self.quantifiers if qid.endswith("_fuel_to_body_definition")}
        opaque = (path for path in gated - transparent if f"fuel_nat%{path}" not in self.declarations)
        return frozenset(recursive | {defining(f"{path}?") for path in opaque})

    @cached_property
    def sorts(self) -> set[str]:
        declared = (text for text, _, _ in self.commands if text.startswith("(declare-sort"))
        return {text.split()[1] for text in declared} | {sort for sort, _ in self.constructors.values()}

    @cached_property
    def _signatures(self) -> dict[str, Signature]:
        known = {}
        for name, (sort, fields) in self.constructors.items():
            known[name] = Signature(tuple(fields.values()), sort)
            known[f"is-{name}"] = Signature((sort,), "Bool")
            known |= {accessor: Signature((sort,), result) for accessor, result in fields.items()}
        return known

    @reading_log
    def signature(self, symbol: str) -> Signature | None:
        if symbol not in self._signatures and symbol in self.declarations:
            *_, parameters, result = sexp.items(self.declarations[symbol].text)
            self._signatures[symbol] = Signature(
                tuple(map(sexp.show, sexp.items(parameters))), sexp.show(result)
            )
        return self._signatures.get(symbol)


def _heading(comment: str) -> tuple[Section, str]:
    word, _, owner = comment.partition(" ")
    if word.removesuffix("-Profile-Rerun") not in _SECTIONS:
        raise BadInput(f"it has the unknown section `{comment}`")
    return _SECTIONS.get(word, Section.FOLLOW_UP), owner if "::" in owner and word != "MODULE" else ""
