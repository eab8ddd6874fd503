"""Turn Z3's proof of a Verus program into readable Verus steps."""

__version__ = "0.1.0"
