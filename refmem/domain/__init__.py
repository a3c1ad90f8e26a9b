"""The rules of memory as pure code: no I/O, no randomness, and `now` is an argument."""
