"""Why a proof holds: what each obligation rests on, which hints matter, and the proof without the rest."""
