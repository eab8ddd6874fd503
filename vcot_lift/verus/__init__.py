"""Verus source: its syntax, and the gate that every edit of it passes."""
