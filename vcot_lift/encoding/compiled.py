"""Read Verus's `vir` log: what it made of each function once macros, names and types were resolved.

The log covers the whole crate and all that it reaches in its libraries. It is cut into functions as
text, and one is parsed only when it is asked about. A form that is not understood is `BadInput`.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

from vcot_lift.encoding.positions import Position, position
from vcot_lift.errors import BadInput
from vcot_lift.smt.sexp import expecting

LOGS = ("vir", "vir-option=no_type")
FILE = "crate.vir"

_Node = Any  # an atom, or a list of nodes
_FUNCTION = re.compile(
    r'\(@\s+"(?:(.*):(\d+):\d+: )?[^"]*"\s+\(\s*Function\s+:name\s+\(\s*Fun\s+:path\s+([^\s)]+)'
)
_OTHER_ITEM = re.compile(r'\(@\s+"[^"]*"\s+\(\s*(Datatype|AssocTypeImpl)\s|\(\w+\s|\s*$')
_TOKEN = re.compile(r'[()]|(?:[^\s()"]+|"(?:[^"\\]|\\.)*")+|"')
_SPAN = re.compile(r'"(.*):(\d+):\d+: \d+:\d+ \(#\d+\)"')
_REFERENCE = re.compile(r"\(\s*Fun\s+:path\s+([^\s)]+)")
# What added text shifts: spans, rustc's numbers for variables, reads and closures, and line breaks.
_INCIDENTAL = re.compile(r'"[^"\n]*\(#\d+\)"|(?:RustcId|~|:id|ClosureKind\s+\w+\s*\))\s*\d+|closure%\d*')
_GHOST = {"Ghost", "AssertAssume", "AssertBy", "AssertQuery", "AssertCompute", "Fuel"}
_OPERATORS = {"Unary", "UnaryOpr", "Binary", "Logical"}
_SMT_OPERATORS = {
    "And": "and", "Or": "or", "Implies": "=>", "Xor": "xor", "Not": "not", "Eq": "=", "MultiEq": "=",
    "ExtEq": "=", "Ne": "distinct", "Le": "<=", "Lt": "<", "Ge": ">=", "Gt": ">", "Add": "+", "Sub": "-",
    "Mul": "*", "EuclideanDiv": "div", "EuclideanMod": "mod",
}  # fmt: skip
_reading = expecting("Verus's VIR log")


@dataclass(frozen=True)
class Act:
    """Something that a body does besides proving. Bindings and operations are those of executable code."""

    kind: Literal["binding", "operation", "jump", "assignment", "update", "assumption"]
    subject: str = ""  # the variable, or the proof function that updates tracked state
    types: str = ""  # only for comparing
    line: int = field(default=0, compare=False)
    names_tail: bool = field(default=False, compare=False)  # the `r` of `let r = TAIL; STEPS r`


class CompiledFunction:
    def __init__(self, heading: re.Match[str], text: str, crate: Mapping[str, CompiledFunction]) -> None:
        self.file, self.line, self.path = heading[1] or "", int(heading[2] or 1), heading[3]
        self._text, self._crate = text, crate

    @property
    def name(self) -> str:
        return self.path.rpartition("::")[2]

    def is_same(self, other: CompiledFunction) -> bool:
        return self._text == other._text or _essence(self._text) == _essence(other._text)

    @cached_property
    def references(self) -> Counter[str]:
        """The functions, constants and broadcast groups that it mentions."""
        return Counter(_REFERENCE.findall(self._text)[1:])

    @property
    def starts(self) -> set[tuple[int, int]]:
        """The line and column, in its own file, of each piece that was compiled."""
        found = re.findall(rf'"{re.escape(self.file)}:(\d+):(\d+): ', self._text)
        return {(int(line), int(column)) for line, column in found}

    def line_of(self, reference: str) -> int:
        """Where it last mentions `reference`."""
        nodes = self._walk(list(self._fields.values()))
        return max(
            (line for node, line, _ in nodes if node == ["Fun", ":path", reference]), default=self.line
        )

    @cached_property
    @_reading
    def mode(self) -> str:
        return {"Spec": "spec", "Proof": "proof", "Exec": "exec"}[self._fields[":mode"]]

    @cached_property
    def is_broadcast(self) -> bool:
        return re.search(r":broadcast_forall\s+false", self._text) is None

    @cached_property
    @_reading
    def is_trusted(self) -> bool:
        """Whether this run took some of it on faith. A library's proofs come without their bodies."""
        return self._fields[":body"] == "None" or any(act.kind == "assumption" for act in self.acts)

    @cached_property
    @_reading
    def places(self) -> list[Position]:
        """Its signature, then its body. Empty for one of vstd's, or one that Verus made up."""
        signature = position(self._text.split('"', 2)[1])
        if signature is None or re.search(r":owning_module\s+vstd::", self._text):
            return []
        body = self._fields[":body"]
        return [signature, *filter(None, [None if body == "None" else position(body[1])])]

    @property
    @_reading
    def is_axiom(self) -> bool:
        """Whether it has a contract that Verus does not check."""
        is_external = self._fields[":proxy"] != "None" or re.search(r":is_external_body\s+true", self._text)
        return bool(is_external) and self.mode != "spec"

    @property
    @_reading
    def is_recursive_spec(self) -> bool:
        return self.mode == "spec" and bool(self._fields[":decrease"])

    @property
    @_reading
    def implements_trait(self) -> bool:
        return "TraitMethodImpl" in self._fields[":kind"]

    @property
    def mentions_dyn(self) -> bool:
        return re.search(r"Typ\s+Dyn\b", self._text) is not None

    @cached_property
    def contract(self) -> str:
        """All that a caller sees, only for comparing. That includes the body of a spec function."""
        unseen = (":attrs",) if self.mode == "spec" else (":attrs", ":body")
        return _shown([value for key, value in self._fields.items() if key not in unseen])

    @cached_property
    @_reading
    def variables(self) -> set[str]:
        nodes = self._walk([self._fields[":params"], self._fields[":body"]])
        return {_name(node) for node, _, _ in nodes if node[0] == "VarIdent"}

    @cached_property
    @_reading
    def acts(self) -> list[Act]:
        """In the order of evaluation, so that naming a tail moves none."""
        acts: list[Act] = []
        unset: set[str] = set()
        for node, line, ghost in self._walk(self._fields[":body"]):
            match node:
                case ["Stmt", "Decl", *_] if _fields(node)[":init"] == "None":
                    unset.update(map(_shown_exactly, _variables(_fields(node)[":pattern"])))
                case [">", "Assign", *_]:
                    root = next(_variables(_fields(node)[":place"]), ["", "?"])
                    if _shown_exactly(root) in unset:  # this is how `let ghost` gives a first value
                        unset.remove(_shown_exactly(root))
                    else:
                        acts.append(Act("assignment", _name(root), line=line))
                case [">", "AssertAssume", *_] if _fields(node)[":is_assume"] != "false":
                    acts.append(Act("assumption", line=line))
                case [">", "AirStmt", *_]:
                    acts.append(Act("assumption", line=line))
                case [">", "Return" | "BreakOrContinue", *_]:
                    acts.append(Act("jump", line=line))
                case ["CallTarget", "Fun", kind, [_, _, path], *_] if ghost:
                    callee = self._crate.get(path)
                    if (kind[1] == "ProofFn" and "Proof" in kind[2]) or (callee and callee._takes_tracked):
                        acts.append(Act("update", path, line=line))
                case _ if ghost:
                    pass
                case ["PatternBinding", *_]:
                    name, types = _name(_fields(node)[":name"]), _shown(_fields(node)[":typ"])
                    acts.append(Act("binding", name, types, line, id(node) in self._tail_names))
                case ["CallTarget", "Fun", _, path, types, *_]:
                    acts.append(Act("operation", types=_shown([path, types]), line=line))
                case [">", "NonSpecClosure", *_]:
                    signature = [_fields(node)[key] for key in (":params", ":ret", ":requires", ":ensures")]
                    acts.append(Act("operation", types=_shown(signature), line=line))
                case [">", str(head), operator, *_] if head in _OPERATORS:
                    acts.append(Act("operation", types=_shown(operator), line=line))
        return acts

    @cached_property
    def _tail_names(self) -> set[int]:
        """The last executable binding of each block, if the block ends with nothing but its name."""
        found = set()
        for node, _, ghost in self._walk(self._fields[":body"]):
            if node[:2] == [">", "Block"] and not ghost:
                declared = [s for s in map(_bare, node[2]) if s[1] == "Decl" and not _is_ghost(s)]
                pattern = _bare(_fields(declared[-1])[":pattern"]) if declared else ["", ""]
                # What rustc puts round the name, such as a reborrow, has the name's span.
                if (
                    pattern[1] == "Var"
                    and len({p[1] for p, _, _ in self._walk(node[3]) if p[0] == "@@"}) == 1
                    and [*_variables(node[3])] == [_fields(pattern[2])[":name"]]
                ):
                    found.add(id(pattern[2]))
        return found

    @cached_property
    def _takes_tracked(self) -> bool:
        """Whether it is a proof function that can spend or update a tracked argument."""
        return self.mode == "proof" and any(
            each[":mode"] == "Proof" and each[":typ"][1:3] != ["Decorate", ["TypDecoration", "Ref"]]
            for each in self._parameters
        )

    @property
    def _parameters(self) -> list[dict[str, _Node]]:
        return [_fields(_bare(each)) for each in self._fields[":params"]]

    @cached_property
    @_reading
    def _fields(self) -> dict[str, _Node]:
        lists: list[list[_Node]] = [[]]
        for token in _TOKEN.findall(self._text):
            if token == ")":
                lists[-2].append(lists.pop())
            elif token == "(":
                lists.append([])
            else:
                lists[-1].append(token)
        ((whole,),) = lists
        return _fields(_bare(whole))

    def _walk(self, root: _Node) -> Iterator[tuple[_Node, int, bool]]:
        """Each list after its parts, with its line in the function's file and whether it is ghost code."""
        pending = [(root, self.line, self.mode != "exec", False)]
        while pending:
            node, line, ghost, is_done = pending.pop()
            if is_done:
                yield node, line, ghost
            elif isinstance(node, list) and node:
                if node[0] in ("@", "@@") and (span := _SPAN.match(node[1])) and span[1] == self.file:
                    line = int(span[2])
                ghost = ghost or _is_ghost(node)
                pending.append((node, line, ghost, True))
                parts = [(part, key) for key, part in pairwise(["", *node]) if isinstance(part, list)]
                # A call comes after its arguments, and a binding after its value.
                parts.sort(key=lambda each: each[1] in (":target", ":pattern"))
                pending += [
                    (p, line, ghost or key in (":invs", ":decrease"), False) for p, key in parts[::-1]
                ]


def read_functions(log: str) -> dict[str, CompiledFunction]:
    """Every function of the log, by its path."""
    functions: dict[str, CompiledFunction] = {}
    if "(arch_word_bits" not in log[-200:]:
        raise BadInput("Verus's VIR log is missing or cut short")
    for item in log.split("\n\n"):
        if heading := _FUNCTION.match(item):
            functions[heading[3]] = CompiledFunction(heading, item, functions)
        elif not _OTHER_ITEM.match(item):
            raise BadInput(f"Verus's VIR log has an item that this vcot-lift does not know: {item[:60]}")
    return functions


@_reading
def claims(lemmas: Iterable[CompiledFunction]) -> str:
    """What `lemmas` promise for all arguments, as an SMT-LIB script that is satisfiable if they are true."""
    script = _Script()
    asserted = [f"(assert {script.promise(lemma)})" for lemma in lemmas]
    return "\n".join([*script.declarations, *asserted])


class _Script:
    """Every value is an integer, and `true` is 1. What is not logic or arithmetic is left uninterpreted."""

    def __init__(self) -> None:
        self.declarations: list[str] = []
        self._symbols: dict[object, str] = {}
        self._unfolding: list[tuple[str, str]] = []  # each function being defined, with its type arguments
        self._crate: Mapping[str, CompiledFunction] = {}
        self._bound = 0

    def promise(self, lemma: CompiledFunction) -> str:
        self._crate, record = lemma._crate, lemma._fields
        binders, guard, scope = self._bind([(_name(p[":name"]), p[":typ"]) for p in lemma._parameters], {})
        scope[_name(_fields(_bare(record[":ret"]))[":name"])] = self._unknown(lemma.path, [*scope.values()])
        requires, ensures = (
            " ".join(self._holds(clause, scope) for clause in clauses)
            for clauses in (record[":require"], record[":ensure"][1])
        )
        return f"(forall ((unused Int) {binders}) (=> (and {guard} {requires}) (and true {ensures})))"

    def _holds(self, node: _Node, scope: dict[str, str]) -> str:
        return f"(= 1 {self._value(node, scope)})"

    def _value(self, node: _Node, scope: dict[str, str]) -> str:
        match node := _bare(node):
            case [">", "Const", [_, "Bool", value]]:
                return str(int(value == "true"))
            case [">", "Const", [_, "Int", value]]:
                return f"(- {value[1:]})" if value[0] == "-" else str(value)
            case [">", "Var", variable] | ["Place", "Local", variable] if _name(variable) in scope:
                return scope[_name(variable)]
            case (
                [">", "ReadPlace", inner, _]
                | ["Place", "Temporary", inner]
                | [">", "WithTriggers", *_, inner]
                | [">", "Unary", [_, "Trigger" | "CoerceMode", *_], inner]
                | [">", "UnaryOpr", [_, "CustomErr" | "ProofNote", *_], inner]
                | [">", "Block", [], list(inner)]
            ):
                return self._value(inner, scope)
            case [">", "Block", [first, *rest], tail] if _bare(first)[1] == "Decl":
                declared = _fields(_bare(first))
                value = self._value(declared[":init"], scope)
                if _bare(declared[":pattern"])[1] == "Var":
                    binder, _, inside = self._bind(
                        [(_name(next(_variables(declared[":pattern"]))), [])], scope
                    )
                    body = self._value([">", "Block", rest, tail], inside)
                    return f"(let ({binder.replace('Int', value)}) {body})"
            case [">", "Unary", [_, "Clip", ":range", bounds, *_], inner]:
                return self._clipped(self._value(inner, scope), bounds)
            case [">", "If", condition, then, list(otherwise)]:
                branches = " ".join(self._value(branch, scope) for branch in (then, otherwise))
                return f"(ite {self._holds(condition, scope)} {branches})"
            case [">", "Quant", [quantifier], variables, body]:
                binders, guard, inside = self._bind([(_binder(name), t) for _, name, t in variables], scope)
                joint = "=>" if quantifier == "Forall" else "and"
                claim = f"({joint} {guard} {self._holds(body, inside)})"
                return f"(ite ({quantifier.lower()} ({binders}) {claim}) 1 0)"
            case [">", "Multi", [_, "Chained", operators], operands]:
                links = zip(operators, pairwise(operands), strict=True)
                return f"(* 1 {' '.join(self._operation(op, list(pair), scope) for op, pair in links)})"
            case [">", "Unary" | "Binary" | "BinaryOpr" | "Logical", operator, *operands]:
                return self._operation(operator, operands, scope)
            case [">", "ConstVar", [_, _, path], *_]:
                return self._call(path, "", [])
            case [">", "Call", *_]:
                arguments = [self._value(argument, scope) for argument in _fields(node)[":args"]]
                match _fields(node)[":target"]:
                    case [_, "Fun", [_, "DynamicResolved", ":resolved", [_, _, path], _, types, *_], *_] | [
                        _, "Fun", _, [_, _, path], types, *_,
                    ]:  # fmt: skip
                        return self._call(path, self._in_instance(_shown(types)), arguments)
                    case [_, "FnSpec", callee]:  # 0 and 1 stand for the constant functions
                        result = self._unknown("apply", ["f", *arguments])
                        return f"(let ((f {self._value(callee, scope)})) (ite (<= 0 f 1) f {result}))"
        mentioned = dict.fromkeys(map(_name, _variables(node)))
        return self._unknown(self._in_instance(_shown(node)), [scope[n] for n in mentioned if n in scope])

    def _operation(self, operator: _Node, operands: list[_Node], scope: dict[str, str]) -> str:
        name = operator[2][1] if operator[1] in ("Inequality", "Arith") else operator[1]
        symbol = _SMT_OPERATORS.get(name)
        translate = self._holds if symbol in ("and", "or", "=>", "xor", "not") else self._value
        arguments = [translate(operand, scope) for operand in operands]
        if symbol is None:
            return self._unknown(_shown(operator), arguments)
        applied = f"({symbol} {' '.join(arguments)})"
        match operator:
            case [_, "Arith", [_, _, [_, "Truncate", bounds]]]:
                return self._clipped(applied, bounds)
        return applied if operator[1] == "Arith" else f"(ite {applied} 1 0)"

    def _clipped(self, value: str, bounds: _Node) -> str:
        outside = self._unknown(_shown(bounds), ["x"])
        return f"(let ((x {value})) (ite {_within('x', bounds)} x {outside}))"

    def _call(self, path: str, types: str, arguments: list[str]) -> str:
        callee, key = self._crate.get(path), (path, types)
        if callee is None or any(path == other for other, _ in self._unfolding):
            return self._unknown(("opaque", key), arguments)
        if key not in self._symbols:
            record = callee._fields
            binders, _, scope = self._bind([(_name(p[":name"]), []) for p in callee._parameters], {})
            self._unfolding.append(key)
            # A trait's default may be overridden, and a recursive body may hold only `when` a condition does.
            if (
                callee.mode == "spec"
                and record[":body"] != "None"
                and record[":kind"][1] != "TraitMethodDecl"
                and not record[":decrease"]
            ):
                body = self._value(record[":body"], scope)
            else:
                body = self._unknown(("opaque", key), [*scope.values()])
                if bounds := _bounds(_fields(_bare(record[":ret"]))[":typ"]):
                    body = f"(ite {_within(body, bounds)} {body} 0)"
            self._unfolding.pop()
            symbol = self._symbols[key] = f"f{len(self._symbols)}"
            self.declarations.append(f"(define-fun {symbol} ({binders}) Int {body})")
        return _applied(self._symbols[key], arguments)

    def _in_instance(self, text: str) -> str:
        """Inside a generic function, the same text means something else for each of its instances."""
        return (
            text + "".join(self._unfolding[-1])
            if self._unfolding and self._unfolding[-1][1] not in ("", "()")
            else text
        )

    def _unknown(self, name: object, arguments: list[str]) -> str:
        if (key := (name, len(arguments))) not in self._symbols:
            symbol = self._symbols[key] = f"f{len(self._symbols)}"
            self.declarations.append(f"(declare-fun {symbol} ({'Int ' * len(arguments)}) Int)")
        return _applied(self._symbols[key], arguments)

    def _bind(
        self, variables: list[tuple[str, _Node]], scope: dict[str, str]
    ) -> tuple[str, str, dict[str, str]]:
        """The binders, the condition that each has its type, and the scope inside them."""
        binders, guards, inside = [], [], dict(scope)
        for name, type_ in variables:
            self._bound += 1
            symbol = inside[name] = f"v{self._bound}"
            binders.append(f"({symbol} Int)")
            if bounds := _bounds(type_):
                guards.append(_within(symbol, bounds))
            elif type_ and not re.search("TypParam|SpecFn|Pathvstd::", shown := _shown(type_)):
                # It may have as few as one value.
                guards.append(f"(or (= {symbol} 0) (= 1 {self._unknown(shown, [symbol])}))")
        return " ".join(binders), f"(and true {' '.join(guards)})", inside


def _applied(symbol: str, arguments: list[str]) -> str:
    return f"({symbol} {' '.join(arguments)})" if arguments else symbol


def _bounds(type_: _Node) -> _Node:
    """The range of an integer type, or of `bool`, behind any references."""
    while type_[1:2] == ["Decorate"]:
        type_ = type_[-1]
    return type_[2] if type_[1:2] == ["Int"] else ["IntRange", "U", "1"] if type_[1:] == ["Bool"] else None


def _within(value: str, bounds: _Node) -> str:
    """A word is taken to have 32 bits, which every target has."""
    kind, bits = bounds[1], int(bounds[2]) if bounds[2:] else 15 if bounds[1] == "Char" else 32
    if kind in ("Int", "Nat"):
        return "true" if kind == "Int" else f"(<= 0 {value})"
    low, high = (f"(- {2 ** (bits - 1)})", 2 ** (bits - 1)) if kind[0] == "I" else (0, 2**bits)
    return f"(<= {low} {value} {high - 1})"


def _fields(node: _Node) -> dict[str, _Node]:
    return {key: value for key, value in pairwise(node) if isinstance(key, str) and key[0] == ":"}


def _bare(node: _Node) -> _Node:
    """Without its span."""
    return node[2] if node[0] in ("@", "@@") else node


def _is_ghost(node: _Node) -> bool:
    if node[:2] == ["Stmt", "Decl"]:
        return _fields(node)[":mode"][1] in ("Spec", "Proof")
    return bool(node[0] == ">" and node[1] in _GHOST)


def _variables(root: _Node) -> Iterator[_Node]:
    pending = [root]
    while pending:
        if isinstance(node := pending.pop(), list):
            if node[:1] == ["VarIdent"]:
                yield node
            pending += node[::-1]


def _name(variable: _Node) -> str:
    return str(variable[1].strip('"'))


def _binder(name: str) -> str:
    """A bound variable is spelled as for the solver, with a suffix."""
    return re.split("[$!@~]", name)[0]


def _shown_exactly(root: _Node) -> str:
    tokens, pending = [], [root]
    while pending:
        if isinstance(node := pending.pop(), list):
            pending += [")", *node[::-1], "("]
        else:
            tokens.append(node)
    return " ".join(tokens)


def _shown(node: _Node) -> str:
    return _essence(_shown_exactly(node))


def _essence(text: str) -> str:
    return "".join(_INCIDENTAL.sub("", text).split())
