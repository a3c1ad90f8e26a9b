"""`Memory`, `AsyncMemory`, and the one place that wires adapters to ports."""
