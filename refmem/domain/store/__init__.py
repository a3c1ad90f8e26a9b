"""What a store does with each query and command: one pure function for each.

A query or a command is a value, and its `decide` method is the rule. The rule looks at one user's
rows through `Lookups`, and returns a result together with the `Effects` to apply. It changes
nothing itself. SQLite, PostgreSQL and the fake all run these rules, so the simulator tests the code
that production runs. Redis has a second copy in Lua, because reading, deciding and writing from
Python would cost another round trip. For the same reason, PostgreSQL has one SQL statement for the
simplest case of `Append`. The contracts and the differential test hold the copies together.

These words recur:

- A *write timestamp* says when a write was accepted, in microseconds.
- A *fence* is the timestamp that `clear` or `erase` leaves behind. Older writes are refused.
- A *tombstone* marks the id of a deleted message or record, so that it cannot be written again.
- An *incarnation* names one unbroken history of a thread, or of a user's records. Deleting from
  the thread, or erasing the user, starts a new one, which tells readers that their copies are void.
- A *replay* is a write that is sent again after a failover, when newer writes may have landed.
"""
