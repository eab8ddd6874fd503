"""S-expressions, interned terms, Verus's SMT logs, and the Z3 process."""
