"""When a cached answer will do for a new question."""
