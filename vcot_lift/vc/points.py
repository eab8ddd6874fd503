"""Program points: where an obligation's steps can stand, and which values have names there."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, takewhile

from vcot_lift.encoding.definitions import closure, postcondition
from vcot_lift.encoding.log import Query
from vcot_lift.encoding.lowering import Assume, Join, Obligation, Premise, Route, assumptions
from vcot_lift.encoding.positions import Position
from vcot_lift.encoding.sites import Anchor, Outline, Site, align
from vcot_lift.encoding.sst import Sst
from vcot_lift.encoding.symbols import (
    base_name,
    has_numbered_impl,
    has_syntax,
    is_application,
    is_closure,
    is_loop_state,
    is_of_iterators,
    is_postcondition,
    is_spec_function,
    is_temporary,
    is_typing,
    member,
    rust_path,
    version,
)
from vcot_lift.smt.terms import Term, subterms
from vcot_lift.vc.variables import Variable, variables_of, visible_at
from vcot_lift.verus.syntax import Block, Function, Source, Statement, walk
from vcot_lift.verus.syntax.gaps import Gap, Room, before, enclosing, value_of


@dataclass(eq=False)
class Body:
    """One query, tied to the function that it checks."""

    query: Query
    statements: list[Assume | Obligation]
    sst: Sst
    outline: Outline
    file: str
    source: Source
    function: Function

    def __post_init__(self) -> None:
        self._sites = align(
            self.query, self.statements, self.outline.inner.get(self.query.span, self.outline.main)
        )
        _ = self.function.body  # it is read when first asked for, which two threads must not both do
        self._constants: dict[Premise, list[str]] = {}

    @property
    def crate(self) -> str:
        return self.module.partition("::")[0]

    @property
    def module(self) -> str:
        return self.outline.module

    def site(self, statement: Assume | Obligation) -> Site | None:
        return self._sites.get(statement)

    def offset(self, at: Position | None) -> int | None:
        """Where a position is in this function. Macros and trait declarations give positions elsewhere."""
        offset = self.source.offset(at.line, at.column) if at and at.file == self.file else -1
        return offset if self.function.start <= offset < self.function.end else None

    def start(self, premise: Premise) -> int | None:
        first = next(assumptions((premise,)), None)
        return self._starts.get(first[0]) if first else None

    @cached_property
    def _starts(self) -> dict[object, int]:
        """What a library's macro generates has its span in the library. We give it that of the call."""
        starts: dict[object, int] = {}
        latest = self.function.start
        for statement, site in self._sites.items():
            if (offset := self.offset(site.at)) is not None:
                starts[statement], latest = offset, max(latest, offset)
            elif call := next((call for call in self._macro_calls if call.end > latest), None):
                starts[statement] = call.start
        return starts

    @cached_property
    def _macro_calls(self) -> list[Statement]:
        statements = walk(self.function.body) if self.function.body else ()
        return [
            s
            for s in statements
            if any(a.text == "!" and b.kind == "group" for a, b in pairwise(s.nodes[1:]))
        ]

    def statement_at(self, offset: int | None) -> Statement | None:
        block = None if offset is None else self.source.block_at(offset)
        return (offset and block and (block.statement_at(offset) or block.parent)) or None

    @cached_property
    def variables(self) -> list[Variable]:
        first_mentions = {name: self.offset(at) for name, at in self.outline.first_mentions.items()}
        return variables_of(self.outline.locals, first_mentions, self.source, self.function)

    def can_write(self, term: Term) -> bool:
        """Whether the term's operator has a spelling here. A function or a field needs its declaration."""
        if not has_syntax(term):
            return False
        if is_closure(term):
            function = closure(term, self.query.log)
            return function is not None and not any(map(_hides_types, subterms(function.body)))
        if found := member(term.op):
            return found.datatype == "tuple" or self.sst.datatype(found.datatype) is not None
        if not is_spec_function(term.op):
            return True
        declaration = self.sst.declaration(rust_path(term.op))
        # A recursive method of a trait's `impl` is declared only with its fuel.
        if declaration is None or term.op not in self.query.log.declarations:
            return False
        path = self.query.log.declarations[term.op].owner
        # Without a receiver, only a constructor shows which type a numbered `impl` belongs to.
        constructs = declaration.result.name.startswith(path.partition("::")[0] + "::")
        return not has_numbered_impl(path) or "self" in declaration.parameters or constructs

    def constants(self, premise: Premise) -> list[str]:
        """The query's constants that a premise mentions."""
        if premise not in self._constants:
            self._constants[premise] = [t.op for t in subterms(premise.term) if t.op in self.query.constants]
        return self._constants[premise]

    def point(self, obligation: Obligation) -> Point | None:
        """The latest point at which steps can still help `obligation`, moved up past any bookkeeping."""
        gap = self._gap(obligation)
        return self.point_at(gap, obligation.path).hoisted() if gap else None

    def point_at(self, gap: Gap, path: Route, limit: int | None = None) -> Point:
        # What a macro generates has the span of the whole construct, so only the first later start counts.
        passed = takewhile(lambda premise: (self.start(premise) or 0) < gap.offset, path[:limit])
        end = len(list(passed))
        # A loop starts by giving its variables new versions, in assumptions that have no span.
        following = path[end] if end < len(path[:limit]) else None
        if (
            isinstance(following, Assume)
            and (site := self.site(following))
            and site.anchor is Anchor.LOOP_END
        ):
            while end and self.start(path[end - 1]) is None:
                end -= 1
        return Point(self, gap, path, end)

    def end_of(self, block: Block, path: Route) -> Gap:
        tail = value_of(block, self.function)
        if tail is None:
            return Gap(Room.END, block)
        inside = [premise for premise in path if tail.start <= (self.start(premise) or 0) < tail.end]
        return before(tail) if all(map(_only_computes, inside)) else Gap(Room.TAIL, block, tail)

    def _gap(self, obligation: Obligation) -> Gap | None:
        site = self.site(obligation)
        if site is None or self.function.body is None:
            return None
        if site.anchor is Anchor.FUNCTION_END:
            return self.end_of(self.function.body, obligation.path)
        statement = self.statement_at(self._starts.get(obligation))
        if statement is None:
            return None
        if site.anchor is not Anchor.STATEMENT:
            kind = "loop" if site.anchor is Anchor.LOOP_END else "by"
            blocks = [block for block in statement.blocks if block.kind == kind]
            if statement.kind == "macro" and len(blocks) > 1:  # all the lines of a `calc!` have one span
                last = self.start(obligation.path[-1]) or 0 if obligation.path else 0
                blocks = [block for block in blocks if block.start <= last < block.end]
            if blocks:
                return Gap(Room.END, blocks[-1])
        if statement.kind == "assert" and _is_bare(statement):
            return Gap(Room.BY, statement.block, statement)
        gap = before(statement)
        return gap if self.reaches(gap) else None

    def reaches(self, gap: Gap) -> bool:
        """Whether this query sees what is written at `gap`. An isolated loop sees only its own body."""
        loop = self.outline.inner.get(self.query.span)
        return loop is None or gap.offset > (self.offset(loop[-1].at) or 0)


def _is_bare(assertion: Statement) -> bool:
    return not any(node.text == "by" for node in assertion.nodes)


def _only_computes(premise: Premise) -> bool:
    """Whether a premise merely gives a value to a variable, or says that the value does not overflow."""
    computing = premise.term.op == "=" or is_typing(premise.term)
    return isinstance(premise, Assume) and not premise.decides and computing


@dataclass(frozen=True)
class Point:
    """A gap on the way to an obligation. The first `passed` premises of `path` hold there."""

    body: Body = field(repr=False)
    gap: Gap
    path: Route = field(repr=False)
    passed: int
    constants_only: bool = False  # collections that change have no names, so they are spelled out

    @property
    def past(self) -> Route:
        return self.path[: self.passed]

    @cached_property
    def ahead(self) -> list[Assume]:
        """What the obligation may assume and our steps may not, such as the left side of its `&&`."""
        later = [premise for premise in self.path[self.passed :] if isinstance(premise, Assume)]
        return [premise for premise in later if not (_only_computes(premise) or self._gives_result(premise))]

    def _gives_result(self, premise: Assume) -> bool:
        return (
            is_postcondition(premise.term) and not postcondition(premise.term, self.body.query.log).quantified
        )

    def hoisted(self) -> Point:
        """Move above a loop's closing `i += 1`, so that steps speak of the pass that was just made."""
        point = self
        while point.gap.block.kind == "loop" and self.gap.room is Room.END and (last := point.gap.previous):
            earlier = self.body.point_at(before(last), self.path)
            skipped = self.path[earlier.passed : point.passed]
            assigns = len(last.nodes) > 2 and last.nodes[1].text in ("=", "+=", "-=")
            if not assigns or last.blocks or not all(map(self._counts, skipped)):
                break
            point = earlier
        return point

    def _counts(self, premise: Premise) -> bool:
        target = premise.term.args[0].op if premise.term.op == "=" else ""
        sort = self.body.query.constants.get(target, "Int" if premise.term.op != "=" else "")
        return _only_computes(premise) and (sort == "Int" or is_temporary(target) or is_loop_state(target))

    def branches(self) -> list[Point]:
        """The end of each branch of the `if` or `match` just before this point, if all can take steps."""
        last = self.gap.previous
        joins = [n for n, premise in enumerate(self.past) if isinstance(premise, Join)]
        if last is None or last.kind not in ("if", "match") or not joins:
            return []
        before, after = self.path[: joins[-1]], self.path[joins[-1] + 1 :]
        ways = self._ways_through((self.path[joins[-1]],), last)
        ends = [
            self._branch_end(last, way, taken, before + way + after, len(before + way)) for way, taken in ways
        ]
        found = [end for end in ends if end]
        distinct = len({end.gap for end in found}) == len(ends)
        return found if distinct and last.start <= (self.body.start(self.path[joins[-1]]) or 0) else []

    def _ways_through(
        self, route: Route, statement: Statement, taken: bool = False
    ) -> Iterator[tuple[Route, bool]]:
        """Each with whether its last test held. `else if` and further arms nest where a test was refused."""
        for n, premise in reversed(list(enumerate(route))):
            start = self.body.start(premise) or 0
            if isinstance(premise, Join) and not any(b.start <= start < b.end for b in statement.blocks):
                for inner in premise.routes:
                    for way, held in self._ways_through(inner, statement, inner is premise.routes[0]):
                        yield route[:n] + way + route[n + 1 :], held
                return
        yield route, taken

    def _branch_end(
        self, statement: Statement, route: Route, taken: bool, path: Route, limit: int
    ) -> Point | None:
        starts = [self.body.start(premise) or 0 for premise in route]
        inside = [block for block in statement.blocks if any(block.start <= s < block.end for s in starts)]
        if not inside and statement.kind == "if" and route:  # the branch is empty, or missing
            if not taken and statement.open_else is not None:
                return self.body.point_at(Gap(Room.ELSE, statement.block, statement), path, limit)
            following = [block for block in statement.blocks if block.start > max(starts)]
            inside = following[:1] if taken else following[-1:]
        return self.body.point_at(self.body.end_of(inside[-1], route), path, limit) if inside else None

    @cached_property
    def current(self) -> dict[Term, Variable]:
        """The variables in scope, by the constant that holds their value here."""
        held = {self._holder(variable): variable for variable in visible_at(self.body.variables, self.gap)}
        return {constant: variable for constant, variable in held.items() if not self._is_hidden(constant)}

    def _is_hidden(self, constant: Term) -> bool:
        changes = base_name(constant.op) != constant.op
        return self.constants_only and changes and self.body.query.constants.get(constant.op) != "Int"

    def is_initial(self, constant: Term) -> bool:
        """Whether this is a `&mut` parameter as it was passed, and has changed since."""
        borrowed = (v.symbol for v in self.current.values() if v.is_parameter and v.type.name == "&mut")
        return (
            constant not in self.current and not version(constant.op) and base_name(constant.op) in borrowed
        )

    @cached_property
    def earlier(self) -> dict[Term, tuple[Variable, Gap]]:
        """Values that were overwritten on the way here, each with the gap at which to take its snapshot."""
        found: dict[Term, tuple[Variable, Gap]] = {}
        blocks = enclosing(self.gap.block)
        for gap in dict.fromkeys(self._overwrites(blocks)):
            for constant, variable in self.body.point_at(gap, self.past).current.items():
                if constant not in self.current and self.body.reaches(gap) and not self._is_hidden(constant):
                    found[constant] = variable, gap  # a later gap is nearer to the change
        return found

    def _overwrites(self, blocks: list[Block]) -> Iterator[Gap]:
        seen: set[str] = set()
        start = None
        for premise in self.past:
            start = self.body.start(premise) or start
            fresh = [name for name in self.body.constants(premise) if name not in seen and version(name)]
            seen.update(fresh)
            if fresh and start is not None:
                statement = next(filter(None, (block.statement_at(start) for block in blocks)), None)
                if statement is not None and statement.start < self.gap.offset:
                    yield before(statement)

    @cached_property
    def _versions(self) -> dict[str, str]:
        """Versions only grow along a path, so the highest one mentioned so far is the current one."""
        mentioned = [name for premise in self.past for name in self.body.constants(premise)]
        initial = [name for name in self.body.query.constants if not version(name)]
        return {base_name(name): name for name in sorted(initial + mentioned, key=version)}

    def _holder(self, variable: Variable) -> Term:
        return Term(self._versions.get(variable.symbol, variable.symbol))


def _hides_types(term: Term) -> bool:
    """In a closure. Nothing says what the parameters are of another closure that it applies on the spot."""
    return is_of_iterators(term) or (is_application(term) and any(map(is_closure, subterms(term.args[0]))))
