"""Which releases of Verus write logs that we can read."""

import re

from vcot_lift.errors import VcotError

OLDEST = "0.2026.04.24"
"""Before it, Verus logged paths in another form."""


def require_supported(version: str, failure: type[VcotError]) -> None:
    """A build that is not named by its date is given the benefit of the doubt, and its logs are audited."""
    if (dated := re.match(r"0\.\d{4}\.\d\d\.\d\d", version)) and dated[0] < OLDEST:
        raise failure(f"Verus {version} is too old: vcot-lift needs release {OLDEST} or a later one")
