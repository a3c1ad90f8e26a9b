"""The use cases, each written once as a coroutine over the ports.

A file here holds one group of public calls, `jobs/` holds the work that waits for a worker, and
`store/` holds the layers that hide caching and failover from both. `assembly` joins them up.
"""
