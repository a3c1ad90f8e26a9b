"""The end of a thread as this process last saw it, so that a turn fetches only what is new."""

from collections.abc import Sequence
from typing import NamedTuple

from refmem.domain.context.builder import Built, first_needed
from refmem.domain.scope import ThreadKey
from refmem.domain.threads.log import Appended, Cursor, Entry, Expiry, Head, SummaryWork, Tail
from refmem.domain.threads.transcript import Transcript
from refmem.services.engine import Engine

_PAGE = 64
_LOG_PAGE = 1000
_MAX_UNREAD = 256


class View(NamedTuple):
    cursor: Cursor | None  # None for a thread that the store did not have
    head: Head
    transcript: Transcript
    summary_work: SummaryWork = "none"
    epoch: int = 0
    usable_until: float = 0.0  # in an outage: not once it is stale, nor once the thread expires
    unread: tuple[Entry, ...] = ()  # our own adds, where another writer's came between
    built: Built | None = None  # the last context, whose prompt prefix travels with the next add
    budget: int = 0  # of the last context
    room: int = 0  # that it left for the window

    @property
    def summarised_seq(self) -> int:
        return self.head.summary.through_seq if self.head.summary else 0


def blank(engine: Engine) -> View:
    return View(None, Head(), Transcript.of((), engine.count))


def remember(engine: Engine, key: ThreadKey, view: View, deletions: int) -> None:
    head = view.head
    beside = len(head.prompt_prefix) + (len(head.summary.text) if head.summary else 0)
    beside += len(head.instruction.body) if head.instruction else 0
    beside += sum(len(entry.body) for entry in view.unread) if view.unread else 0
    beside += 4 * view.budget  # the last context
    engine.cache.put(key, view, view.transcript.size_bytes + 4 * beside, deletions)


def usable_until(engine: Engine, expiry: Expiry) -> float:
    return expiry.now + min(engine.limits.stale_seconds, expiry.ttl_seconds or float("inf"))


async def fetch(engine: Engine, key: ThreadKey, expiry: Expiry, budget: int) -> tuple[View, int]:
    """A current view that reaches as far back as this budget can, and `deletions` to keep it by."""
    epoch, deletions = engine.store.epoch, engine.cache.deletions
    old: View | None = engine.cache.get(key)
    after = old.cursor if old and old.epoch == epoch else None
    while True:
        tail = await engine.store.read(key, expiry, _PAGE, after)
        lost = engine.store.epoch != epoch  # perhaps, and the caller will read again
        replaced = tail and after and tail.cursor.incarnation != after.incarnation
        if (tail is None or replaced) and not lost:
            deletions = gone(engine, key, deletions, tail.cursor.incarnation if tail else None)
        if tail is None:
            return blank(engine), deletions
        if old and tail.continues:
            head, transcript = tail.head or old.head, old.transcript
            transcript = transcript.extended(tail.entries) if tail.entries else transcript
        else:
            head, transcript = tail.head or Head(), Transcript.of(tail.entries, engine.count)
        reaching = await _reach_back(engine, key, tail, transcript, first_needed(head), budget)
        if reaching is not None:
            until = usable_until(engine, expiry)
            return View(tail.cursor, head, reaching, tail.summary_work, epoch, until), deletions
        old = after = None  # the thread was cut while we paged through it


async def refresh(engine: Engine, key: ThreadKey) -> None:
    """Hold a current view, for an outage to serve."""
    deletions, epoch = engine.cache.deletions, engine.store.epoch
    tail = await engine.store.read(key, engine.glance(), _PAGE)
    if tail and engine.store.epoch == epoch:  # a new primary may lack our deletions
        saw(engine, key, tail, epoch, deletions)


def saw(engine: Engine, key: ThreadKey, tail: Tail, epoch: int, deletions: int) -> None:
    """Hold the end of a log that was read whole, unless the view in hand ends there too."""
    old: View = engine.cache.get(key) or blank(engine)
    if old.cursor and (old.cursor.id, old.epoch) == (tail.cursor.id, epoch):
        return
    transcript = Transcript.of(tail.entries[-_PAGE:], engine.count)
    until = usable_until(engine, engine.expiry(engine.policy(key.scope)))
    view = View(tail.cursor, tail.head or Head(), transcript, tail.summary_work, epoch, until)
    remember(
        engine, key, view._replace(built=old.built, budget=old.budget, room=old.room), deletions
    )


async def whole(
    engine: Engine, key: ThreadKey, expiry: Expiry, unsummarised: bool = False
) -> Tail | None:
    """A thread with all of its log, or with all of it that the summary does not cover."""
    epoch = engine.store.epoch
    while True:
        tail = await engine.store.read(key, expiry, _PAGE if unsummarised else _LOG_PAGE)
        held: View | None = engine.cache.get(key) if engine.store.epoch == epoch else None
        if held and not (tail and _same_thread(held, tail)):
            gone(engine, key)
        if tail is None:
            return None
        summary = tail.head.summary if tail.head and unsummarised else None
        first = max(tail.first_seq, summary.through_seq + 1 if summary else 1)
        entries: list[Entry] | None = tail.entries
        while entries and entries[0].seq > first:
            page = await _older(engine, key, tail, entries[0].seq, _LOG_PAGE)
            if page == []:  # the log's bound has taken the rest
                break
            entries = page and page + entries
        if entries is not None:
            return tail._replace(entries=[entry for entry in entries if entry.seq >= first])


def gone(engine: Engine, key: ThreadKey, deletions: int = 0, successor: str | None = None) -> int:
    """A thread that we held is no more. Its user may be erased, so hold nothing of theirs.

    If expiry or a failover explains it, their other threads are left alone, in mid-turn perhaps.
    So they are if an overlapping call learnt it first, and we already hold its `successor`.
    Returns `deletions` brought past this one, so that the thread's successor can be kept.
    """
    if not (held := engine.cache.get(key)):
        return deletions
    expiry = engine.expiry(engine.policy(key.scope))
    known = held.cursor is not None and held.cursor.incarnation == successor
    explained = held.epoch != engine.store.epoch or _outlived(engine, held, expiry)
    return engine.cache.supersede(key, deletions, whole_user=not (known or explained))


def delivered(
    engine: Engine, key: ThreadKey, entries: Sequence[Entry], incarnation: str, deletions: int
) -> None:
    """Messages have left the buffer. If the store fails again, a context must still show them."""
    view: View | None = engine.cache.get(key)
    if view and view.cursor and view.cursor.incarnation != incarnation:
        deletions, view = gone(engine, key, deletions), None
    expiry = engine.expiry(engine.policy(key.scope))
    if view is None or expiry.now >= view.usable_until:
        view = blank(engine)._replace(usable_until=usable_until(engine, expiry))
    remember(engine, key, view._replace(unread=(*view.unread, *entries)[-_MAX_UNREAD:]), deletions)


def grown(
    old: View,
    expected: Transcript,
    entries: Sequence[Entry],
    placed: Appended,
    epoch: int,
    until: float,
    work: SummaryWork,
    built: Built | None,
) -> View:
    """The view after our own add. `expected` is its transcript if nobody else has written."""
    incarnation, revision, seq, _ = old.cursor or (placed.incarnation, -1, 0, "")
    if placed.seq == seq + len(entries) and not old.unread:
        cursor = Cursor(incarnation, revision, placed.seq, entries[-1].id)
        epoch = old.epoch if old.cursor else epoch
        return View(cursor, old.head, expected, work, epoch, until, (), built, *old[-2:])
    return old._replace(
        unread=(*old.unread, *entries)[-_MAX_UNREAD:],
        usable_until=old.usable_until if old.cursor else until,
        summary_work=work,
        built=built,
    )


def last_seen(engine: Engine, key: ThreadKey, now: float) -> View:
    """For an outage: what this process last saw of a thread, and what it has buffered since."""
    view: View | None = engine.cache.get(key)
    if view is None or now >= view.usable_until:
        view = blank(engine)
    held = {entry.id for entry in view.transcript.entries}
    own = {e.id: e for e in (*view.unread, *engine.outbox.buffered(*key)) if e.id not in held}
    first = (view.cursor.seq if view.cursor else 0) + 1
    later = [entry._replace(seq=seq) for seq, entry in enumerate(own.values(), first)]
    return view._replace(transcript=view.transcript.extended(later)) if later else view


def _outlived(engine: Engine, view: View, expiry: Expiry) -> bool:
    """Whether a thread's whole life has passed since this view of it was current."""
    since_seen = usable_until(engine, expiry) - view.usable_until
    return expiry.ttl_seconds is not None and since_seen >= expiry.ttl_seconds


def _same_thread(view: View, tail: Tail) -> bool:
    return view.cursor is None or view.cursor.incarnation == tail.cursor.incarnation


async def _reach_back(
    engine: Engine, key: ThreadKey, tail: Tail, transcript: Transcript, first: int, budget: int
) -> Transcript | None:
    entries = transcript.entries
    if entries and entries[0].seq < tail.first_seq:  # the log's bound has taken some of these
        return Transcript.of([e for e in entries if e.seq >= tail.first_seq], engine.count)
    while entries and entries[0].seq > tail.first_seq and not transcript.fills(budget):
        if entries[0].seq <= first and transcript.live:  # a pop can leave the live turn summarised
            break
        page = await _older(engine, key, tail, entries[0].seq, max(_PAGE, len(entries)))
        if page is None:
            return None
        if not page:
            break
        transcript = Transcript.of([*page, *entries], engine.count)
        entries = transcript.entries
    return transcript.trimmed(budget)


async def _older(
    engine: Engine, key: ThreadKey, tail: Tail, before_seq: int, limit: int
) -> list[Entry] | None:
    """Messages before `before_seq`, or None if the thread is no longer the one that `tail` saw."""
    page = await engine.store.read(key, engine.glance(), limit, before_seq=before_seq)
    if page is None or page.cursor.incarnation != tail.cursor.incarnation:
        return None
    return page.entries
