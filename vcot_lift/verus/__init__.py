"""Running Verus, reading what it leaves, and editing its source."""
