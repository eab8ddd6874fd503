"""Finding, installing and running Verus, and storing what a run leaves."""
