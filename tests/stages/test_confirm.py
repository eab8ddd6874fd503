from dataclasses import replace
from pathlib import Path

import vcot_lift
from vcot_lift.lifting import result as draft

CLAMP = Path(__file__).parents[2] / "fixtures/clamp.rs"


def miswrite(monkeypatch, right, wrong):
    """Make the writer put `wrong`, which is as long, where it should put `right`."""
    edited = draft.Writer.edited

    def faulty(writer):
        result = edited(writer)
        return replace(result, text=result.text.replace(right, wrong))

    monkeypatch.setattr(draft.Writer, "edited", faulty)


def test_a_step_that_verus_rejects_is_withdrawn_alone(verus, monkeypatch):
    miswrite(monkeypatch, "old_levels[k] <= ceiling", "old_levels[k] >= ceiling")
    lifted = vcot_lift.lift(CLAMP)
    (missing,) = [f for o in lifted.report.obligations for f in o.facts if f.status == "missing"]
    assert (lifted.summary.steps_withdrawn, missing.why) == (1, "Verus rejected it: assertion failed")
    assert ">= ceiling" not in lifted.text
    assert "assert(levels@[k] == old_levels[k]);" in lifted.text


def test_our_own_text_must_pass_the_gate(no_verus, monkeypatch):
    miswrite(monkeypatch, "assert(levels@.len()", "assume(levels@.len()")
    lifted = vcot_lift.lift(CLAMP)
    assert lifted.summary.steps_withdrawn == 1
    assert "assume" not in lifted.text
