"""The stages of the VCoT-Lift paper, backed by a model: transformer, five checkers, pruner and repair."""
