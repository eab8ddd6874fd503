"""What Verus asks about one function, tied to its source: premises, obligations, points and names."""
