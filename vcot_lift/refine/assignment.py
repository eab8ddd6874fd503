"""What the stages share while they work on some functions, and what they note for the report."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field

from vcot_lift.argue.chains import Chains
from vcot_lift.argue.facts import Fact
from vcot_lift.coverage.completeness import Completeness, Round, verdicts
from vcot_lift.lifting.records import Removal
from vcot_lift.model.client import Model
from vcot_lift.refine.assessor import Assessor, Candidate, Fault, Versions
from vcot_lift.refine.digest import listing
from vcot_lift.refine.versions import Target


@dataclass
class Assignment:
    assessor: Assessor
    model: Model
    targets: list[Target]
    whole: bool = True  # whether a model is shown the whole program, or only what the targets need
    rounds: list[Round] = field(default_factory=list)
    removals: list[Removal] = field(default_factory=list)

    @property
    def chains(self) -> Chains:
        return {target.vc: target.chains for target in self.targets}

    def verdicts(self, covered: Container[Fact]) -> list[Completeness]:
        own = {fact for target in self.targets for chain in target.chains for fact in chain.facts}
        return verdicts(self.assessor.mechanical.chains, covered, among=own)

    def assess(self, versions: Versions) -> Candidate | list[Fault]:
        return self.assessor.assess(versions, self.targets)

    def original(self) -> dict[str, str]:
        """The numbered text of each file to show."""
        program = self.assessor.program
        if self.whole:
            return {f: listing(program.source(f)) for f in program.capture.sources if f.endswith(".rs")}
        return {target.file: listing(target.source, [target.function]) for target in self.targets}

    def lifted(self, candidate: Candidate) -> dict[str, str]:
        """The numbered text of the candidate's versions of the targets."""
        return {
            file: listing(lifted.source, [part for t in own for part in lifted.parts(t.function)])
            for file, lifted in candidate.files.items()
            if (own := [target for target in self.targets if target.file == file])
        }
