"""Facts and steps: the forward argument for each obligation."""
