"""The layers between the use cases and a store's adapter, from the outside in:

    Degrading   outage.py     serves `add` and `context` while the store is down
    Replaying   replay.py     resends the writes that a failover may have lost
    Planning    planning.py   turns `remember` and the like into edits, by compare-and-set
    Cached      cached.py     keeps copies, so that a read fetches only what has changed

A use case calls `read`, `write` and `find`. `docs/architecture.md` lists the few places where it
must know more than that.

Replay is outside the caches so that a replayed write updates them like any other. It is outside
planning so that a replayed `remember` is planned again from what the new primary holds.
"""
