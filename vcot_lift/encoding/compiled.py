"""Read Verus's `vir` log: what it made of each function once names and types were resolved."""

LOGS = ("vir", "vir-option=no_type")
