"""Facts about the user, drawn from what the user said: by rule, or by a model (M1, M3)."""
