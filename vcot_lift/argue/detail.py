"""How much a lift says."""

from enum import StrEnum


class Detail(StrEnum):
    OUTLINE = "outline"  # only what closes the opaque leaps
    STEPS = "steps"  # every essential fact
    FULL = "full"  # also the definitions, arithmetic and logic between the facts
