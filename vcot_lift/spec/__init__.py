"""Is a specification worth proving? `stress`, `score` and `infer`, one for each `vcot-lift spec` command."""

from vcot_lift.spec.api import infer, score, stress
from vcot_lift.spec.inference import Inferred
from vcot_lift.spec.scoring import Score
from vcot_lift.spec.stressing import Stressed
from vcot_lift.spec.suite import write_suites
from vcot_lift.spec.verdict import Verdict

__all__ = ["Inferred", "Score", "Stressed", "Verdict", "infer", "score", "stress", "write_suites"]
