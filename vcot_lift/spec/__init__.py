"""Is a specification worth proving? `stress`, `score` and `infer`, one for each `vcot-lift spec` command."""

from vcot_lift.spec.api import infer, score, stress
from vcot_lift.spec.inference import Inferred
from vcot_lift.spec.scoring import Score
from vcot_lift.spec.strength import Strength
from vcot_lift.spec.stressing import Stressed
from vcot_lift.spec.suite import write_suites

__all__ = ["Inferred", "Score", "Strength", "Stressed", "infer", "score", "stress", "write_suites"]
