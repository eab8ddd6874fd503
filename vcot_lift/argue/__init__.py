"""From the facts of a proof to a forward argument, as steps that are still terms."""
