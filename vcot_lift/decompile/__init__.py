"""From solver terms to Verus expressions at a program point."""
