"""A thread: the log as stores keep it, and the end of that log read into turns."""
