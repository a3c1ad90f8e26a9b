"""The vector indexes, and exact search for vectors that stay in the store."""
