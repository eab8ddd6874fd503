"""Changing source: one patch, and one way to have it judged."""
