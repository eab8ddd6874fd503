"""What the stages share while they work on some functions: the workshop, and what is noted for the report."""

from __future__ import annotations

from dataclasses import dataclass, field

from vcot_lift.chain.lifter import Chain
from vcot_lift.stages.digest import listing
from vcot_lift.stages.pieces import Target
from vcot_lift.stages.report import Removal
from vcot_lift.stages.verdicts import Round
from vcot_lift.stages.workshop import Candidate, Fault, Pieces, Workshop


@dataclass
class Desk:
    workshop: Workshop
    targets: list[Target]
    whole: bool = True  # whether a model is shown the whole program, or only what the targets need
    rounds: list[Round] = field(default_factory=list)
    removals: list[Removal] = field(default_factory=list)

    @property
    def chains(self) -> list[Chain]:
        return [chain for target in self.targets for chain in target.chains]

    def trial(self, pieces: Pieces) -> Candidate | list[Fault]:
        return self.workshop.trial(pieces, self.targets)

    def original(self) -> dict[str, str]:
        """The numbered text of each file to show."""
        program = self.workshop.draft.program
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
