"""Interned terms and S-expressions."""
