"""All that we know of how a Verus version spells things, as typed data."""
