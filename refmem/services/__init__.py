"""Use cases, each written once as a coroutine over the ports."""
