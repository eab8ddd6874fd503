"""The one check that every edit passes: only proof was added, and Verus accepts it.

`programs` and `bodies` line the candidate up with the original, `steps` is the grammar of whatever
is left over, `words` is that grammar's vocabulary. `verdict` asks Verus, and `meaning` compares
what it compiled.
"""

from vcot_lift.encoding.compiled import LOGS
from vcot_lift.verus.gate.programs import check_removal, check_tokens
from vcot_lift.verus.gate.refusal import Refusal
from vcot_lift.verus.gate.verdict import Edit, Verdict, check, check_edits, check_run, check_trim

__all__ = [
    "LOGS",
    "Edit",
    "Refusal",
    "Verdict",
    "check",
    "check_edits",
    "check_removal",
    "check_run",
    "check_tokens",
    "check_trim",
]
