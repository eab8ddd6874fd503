"""The values of options. It imports nothing heavy, so that the command line can."""

from enum import StrEnum


class Form(StrEnum):
    PAIRS = "pairs"
    CHAT = "chat"
    NEXT_STEP = "next-step"
    REPAIR = "repair"
