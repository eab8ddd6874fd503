"""From steps to Verus text."""
