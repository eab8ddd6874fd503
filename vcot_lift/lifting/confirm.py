"""Have the gate accept the mechanical lift, withdrawing only the steps that it objects to."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from vcot_lift.argue.facts import OUT_OF_TIME
from vcot_lift.edit.trial import Objection, Trial, retry, trial
from vcot_lift.encoding.symbols import has_numbered_impl
from vcot_lift.errors import ToolFailure
from vcot_lift.lifting.request import Request
from vcot_lift.lifting.result import Draft, FunctionLift, file_patches
from vcot_lift.toolchain.capture import LOGS
from vcot_lift.toolchain.find import Verus
from vcot_lift.toolchain.run import Crate, Run
from vcot_lift.vc.program import Program
from vcot_lift.verus import gate

Drafts = dict[str, Draft | FunctionLift]
"""By function. What comes from the cache is a bare result."""

# Verus reports some kinds of error one at a time. After this many rounds a function loses all its steps.
_PATIENT_ROUNDS = 6


def results_of(drafts: Drafts) -> list[FunctionLift]:
    return [draft.result if isinstance(draft, Draft) else draft for draft in drafts.values()]


@dataclass(frozen=True)
class Confirmation:
    """Without Verus only the tokens are checked. With no step left, the program is the verified original."""

    program: Program
    request: Request
    verus: Verus | None
    original: Run | None
    deadline: float
    afresh: Callable[[str], Draft]  # for a function whose cached steps are objected to

    def settle(self, drafts: Drafts) -> tuple[Drafts, Trial]:
        return retry(drafts, self._attempt, self._withdraw)

    def _attempt(self, drafts: Drafts) -> Trial:
        changed = [result for result in results_of(drafts) if result.patch.splices]

        def judge(edits: list[gate.Edit]) -> gate.Verdict:
            if not (edits and self.verus and self.original):
                return gate.check_edits(edits)
            self.request.progress("Confirming the lift with Verus")
            crate, before = self._narrowed(changed, self.original)
            logs = LOGS if self.request.remeasure or self.request.model else ()
            try:
                seconds = self.deadline - time.monotonic()
                return gate.check(self.verus, crate, edits, original=before, logs=logs, timeout=seconds)
            except ToolFailure:
                if time.monotonic() < self.deadline:
                    raise
                return gate.Verdict(gate.Refusal(1, OUT_OF_TIME))

        patches = file_patches(self.program, {result.name: result.patch for result in changed})
        return trial(self.program.folder, self.program.source, patches, judge)

    def _narrowed(self, changed: Sequence[FunctionLift], original: Run) -> tuple[Crate, Run]:
        """A step is seen only by its own function, so after a selection the rest need no second run."""
        crate = self.request.crate
        if not self.request.is_selective or any(arg.startswith("--verify-") for arg in crate.args):
            return crate, original
        modules = {result.name: self.program.function(result.name).module for result in changed}
        args = [
            f"--verify-only-module={module.partition('::')[2]}" if "::" in module else "--verify-root"
            for module in dict.fromkeys(modules.values())
        ]
        (name, module), *others = modules.items()
        if not (others or changed[0].patch.lemmas or has_numbered_impl(name)) and name.startswith(
            f"{module}::"
        ):
            args.append(f"--verify-function={name.removeprefix(module + '::')}")
        checked = original.functions.intersection(self.program.function(name).path for name in modules)
        return replace(crate, args=(*crate.args, *args)), replace(original, functions=checked)

    def _withdraw(self, drafts: Drafts, tried: Trial, rounds: int) -> Drafts | None:
        mended = dict(drafts)
        for objection in tried.objections:
            for name, numbers in self._blame(drafts, objection, rounds < _PATIENT_ROUNDS).items():
                draft, latest = drafts[name], mended[name]
                if isinstance(draft, Draft) and isinstance(latest, Draft):
                    steps = {step for number in numbers for step in draft.entries[number].steps}
                    mended[name] = latest.without(steps, objection.reason)
                elif not isinstance(latest, Draft):
                    mended[name] = self.afresh(name)
        return mended if tried.objections else None

    def _blame(self, drafts: Drafts, objection: Objection, patient: bool) -> dict[str, Sequence[int]]:
        """The steps objected to. If the author's own text fails, ours burden it: all in that function go."""
        changed = {self.program.definition(r.name)[1]: r for r in results_of(drafts) if r.patch.splices}
        if objection.owners and (patient or objection.is_warning):
            function, number = objection.owners[0]
            return {changed[function].name: [number]}
        function = objection.owners[0][0] if objection.owners else objection.function
        suspects = [changed[function]] if function in changed else changed.values()
        return {result.name: range(len(result.steps)) for result in suspects}
