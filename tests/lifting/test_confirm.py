from pathlib import Path

import vcot_lift
from vcot_lift.render.printer import Printer

CLAMP = Path(__file__).parents[2] / "fixtures/clamp.rs"


def miswrite(monkeypatch, right, wrong):
    """Make the printer put `wrong` where it should put `right`."""
    formula = Printer.formula
    monkeypatch.setattr(Printer, "formula", lambda *args: formula(*args).replace(right, wrong))


def test_a_step_that_verus_rejects_is_withdrawn_alone(verus, monkeypatch):
    miswrite(monkeypatch, "old_levels[k] <= ceiling", "old_levels[k] >= ceiling")
    lifted = vcot_lift.lift(CLAMP)
    (missing,) = [f for o in lifted.report.obligations for f in o.facts if f.status == "missing"]
    assert (lifted.summary.steps_withdrawn, missing.why) == (1, "Verus reports: assertion failed")
    assert ">= ceiling" not in lifted.text
    assert "assert(levels@[k] == old_levels[k]);" in lifted.text


def test_our_own_text_must_pass_the_gate(no_verus, monkeypatch):
    miswrite(monkeypatch, "old_levels[k] <= ceiling", "true); assume(false")
    lifted = vcot_lift.lift(CLAMP)
    assert lifted.summary.steps_withdrawn == 1
    assert "assume" not in lifted.text
