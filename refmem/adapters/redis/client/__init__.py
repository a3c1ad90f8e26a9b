"""Reaching Redis: URLs, connections, finding each shard's primary, and noticing a failover."""
