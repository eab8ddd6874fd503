"""Remove the hints that a proof can spare."""
