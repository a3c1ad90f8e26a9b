"""A context: what the model is sent for its next call. Start with `builder` and `window`."""
