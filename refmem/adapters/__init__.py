"""The ports, implemented on real components. Nothing here is imported until it is asked for."""
