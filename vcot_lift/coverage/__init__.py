"""Which of a proof's unstated facts a candidate states."""
