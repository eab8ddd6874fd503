"""The values of options. It imports nothing heavy, so that the command line can."""

from enum import StrEnum


class Dimension(StrEnum):
    RATIO = "ratio"
    TYPE = "type"
    LOCATION = "location"


class Baseline(StrEnum):
    REFERENCE = "reference"
    EMPTY = "empty"
