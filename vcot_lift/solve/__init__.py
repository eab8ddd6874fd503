"""Asking Z3, and reading its proofs."""
