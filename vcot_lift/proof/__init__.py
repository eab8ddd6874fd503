"""Z3 proofs: the parser, the rules and the dependency graph."""
