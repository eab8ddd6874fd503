"""Some functions and all that they call, with the obligations that earn what each origin says."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from vcot_lift.encoding.log import Command, Log, Section
from vcot_lift.encoding.lowering import Assume, Obligation, assumptions
from vcot_lift.encoding.premises import function_value_in, lemma_in
from vcot_lift.smt import sexp
from vcot_lift.vc.attribution import attribute
from vcot_lift.vc.guarantees import Guarantee, Guarantors
from vcot_lift.vc.origins import Origin, Provenance
from vcot_lift.vc.program import Program


class CallGraph:
    """It does not change once it is made, and a lift never makes one."""

    def __init__(self, program: Program, names: Sequence[str]) -> None:
        self.program, self.guarantors = program, Guarantors(program)
        self._guarantees: dict[Origin, list[Guarantee]] = {}
        self._axioms: dict[Log, dict[Command, Origin]] = {}
        self._read: dict[str, Provenance] = {}
        own = self.guarantors.own
        declared = {name: function for function in reversed(own) for name in self.guarantors.checks(function)}
        needed = list(names)
        for name in needed:  # it grows as we go
            if name not in self._read:
                self._read[name] = attribute(program, program.function(name), declared.get(name))
                for origin, guarantees in self._reliances(self._read[name]):
                    self._guarantees.setdefault(origin, []).extend(guarantees)
                    needed += (callee for guarantee in guarantees for callee in guarantee.proved_in)
        self.chosen = [self._read[name] for name in names]
        self.reached = [self._read[name] for name in program.queries if name in self._read]
        self.vcs = {vc.query: vc for proof in self.reached for vc in proof.function.queries}
        self.origins = {s: origin for proof in self.reached for s, origin in proof.origins.items()}
        self._checks: dict[Origin, list[Obligation]] = {}
        for statement, origin in self.origins.items():
            if isinstance(statement, Obligation):
                self._checks.setdefault(origin, []).append(statement)

    def axioms(self, log: Log) -> dict[Command, Origin]:
        """Those that the crate has to earn: broadcast lemmas, functions as values, recursive definitions."""
        return self._axioms[log]

    def origin(self, premise: Assume | Command, log: Log) -> Origin | None:
        return self.origins.get(premise) if isinstance(premise, Assume) else self._axioms[log].get(premise)

    def known_at(self, obligation: Obligation) -> list[Origin]:
        """All that a proof of it could use, besides the preconditions."""
        found = (self.origins.get(assumed) for assumed, _ in assumptions(obligation.path))
        return [*filter(None, found), *self._axioms[obligation.query.log].values()]

    def checks(self, origin: Origin) -> list[Obligation]:
        """The obligations that it makes itself."""
        return self._checks.get(origin, [])

    def guarantees(self, origin: Origin) -> list[Guarantee]:
        """Of the contracts that it brings in."""
        return self._guarantees.get(origin, [])

    def callees(self, origin: Origin) -> list[Provenance]:
        names = (name for guarantee in self.guarantees(origin) for name in guarantee.proved_in)
        return [self._read[name] for name in dict.fromkeys(names)]

    def earning(self, origin: Origin) -> list[Obligation]:
        """The obligations that make what it says true."""
        return self.checks(origin) + [o for callee in self.callees(origin) for o in callee.conclusions]

    def is_trusted(self, origin: Origin) -> bool:
        return origin.kind == "assumption" or any(guarantee.trusted for guarantee in self.guarantees(origin))

    def _reliances(self, proof: Provenance) -> Iterator[tuple[Origin, list[Guarantee]]]:
        for origin, path in proof.calls:
            yield origin, self.guarantors.guarantees(path, proof.function.name)
        for vc in proof.function.queries:
            if vc.query.log not in self._axioms:
                yield from self._read_axioms(vc.query.log)

    def _read_axioms(self, log: Log) -> Iterator[tuple[Origin, list[Guarantee]]]:
        recursive = {
            query.function: (name, query.at)
            for name, queries in self.program.queries.items()
            for query in queries
            if query.section is Section.TERMINATION
        }
        found, origins = self._axioms.setdefault(log, {}), dict[str, Origin]()
        for axiom in (command for command in log.commands if sexp.head(command.text) == "assert"):
            lemma = lemma_in(axiom)
            path = lemma or function_value_in(axiom) or ""
            if at := next((function.at for function in self.guarantors.of(path) if function.at), None):
                found[axiom] = origins.setdefault(path, Origin("lemma" if lemma else "call", at))
                yield found[axiom], self.guarantors.guarantees(path)
            elif axiom.section is Section.DEFINITION and axiom.owner in recursive:
                name, at = recursive[axiom.owner]
                found[axiom] = origins.setdefault(axiom.owner, Origin("definition", at))
                yield found[axiom], [Guarantee((name,))]
