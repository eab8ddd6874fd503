"""Asking a language model for structured replies. Only `client` imports the SDK, which is slow to load."""
