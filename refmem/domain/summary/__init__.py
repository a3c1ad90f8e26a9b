"""The rolling summary that stands in for the turns before the window."""
