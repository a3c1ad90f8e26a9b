"""Who may take a lock or an idempotency key."""


def may_take(held: tuple[str, float] | None, token: str, now: float) -> bool:
    """`held` is the holder's token and when its time is up. A holder may ask again."""
    return held is None or held[0] == token or held[1] <= now
