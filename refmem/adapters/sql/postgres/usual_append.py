"""The usual `add` as one statement, which saves a round trip and a run of its rule.

The usual add puts one ordinary message at the end of a live thread. Nothing stands in its way: no
fence, tombstone or earlier attempt, and the log's bound takes nothing that must be kept or counted.
The statement checks all of that first. If anything is otherwise it changes nothing and gives no
row, and `Append.decide` takes over. So every refusal and every special case is decided only there.
The contracts and the differential test hold the two together.
"""

import random
import re
from collections.abc import Callable
from functools import cache
from operator import itemgetter
from typing import Any

from refmem.adapters.codecs import encode_record
from refmem.adapters.sql.effects import ADDING_UP, job_columns
from refmem.adapters.sql.statements import Statement
from refmem.domain.scope import digest, tenant_digest
from refmem.domain.store.append import Append
from refmem.domain.store.fences import WriteToken
from refmem.domain.threads.log import add_of, episode_of

_MAX_JOBS = 3  # Each number of jobs is another prepared statement.
# An episode's JSON holds its seq, which only the server knows. This number marks the place.
_SEQ = random.SystemRandom().randrange(10**17, 10**18)

_IN_THREAD = "FROM messages WHERE owner = :owner AND thread = :thread"
_FIRST_SEQ = "t.last_seq + 2 - :max_messages"
# PostgreSQL's JSON refuses an escaped NUL, even in a part of the value that is not asked for.
_SUMMARISED_SEQ = "coalesce((replace(t.summary, 'u0000', 'u0001')::json ->> 1)::bigint, 0)"
_MOVE_THREAD = f"""
UPDATE threads AS t SET
    last_seq = last_seq + 1, last_id = :id, stamp = greatest(stamp, :stamp),
    updated = greatest(updated, :used_at),
    expires_at = :expires_at, first_seq = greatest(first_seq, {_FIRST_SEQ})
WHERE owner = :owner AND name = :thread AND coalesce(:now < expires_at, true)
    AND pg_postmaster_start_time() = :started_at AND (SELECT version FROM refmem_format) = :format
    AND :stamp > coalesce((SELECT fence FROM users WHERE owner = :owner), 0)
    AND :stamp > coalesce((SELECT stamp FROM tombstones WHERE owner = :owner AND id = :fence), 0)
    AND NOT EXISTS (SELECT FROM tombstones WHERE owner = :owner AND id = :id)
    AND (SELECT id {_IN_THREAD} AND id <> '' AND id > :add AND id < :add || '~'
        ORDER BY id LIMIT 1) IS NULL
    AND CASE WHEN {_FIRST_SEQ} <= first_seq THEN true ELSE
        NOT EXISTS (SELECT {_IN_THREAD} AND seq < {_FIRST_SEQ} AND instruction)
        AND NOT (:counts_losses AND {_SUMMARISED_SEQ} + 1 < {_FIRST_SEQ}) END
"""
_MESSAGE = f"""
trimmed AS (DELETE {_IN_THREAD} AND seq < (SELECT first_seq FROM moved)),
message AS (
    INSERT INTO messages (owner, thread, seq, id, stamp, at, instruction, seal, body)
    SELECT :owner, :thread, last_seq, :id, :stamp, :at, false, :seal, :body FROM moved),
counted AS (
    INSERT INTO usage (owner, day, name, part, amount)
    SELECT :tenant, '', 'messages', left(:owner, 2), 1 FROM moved {ADDING_UP})
"""
_EPISODE_IS_NEW = """
    AND EXISTS (SELECT FROM users WHERE owner = :owner AND incarnation <> '')
    AND NOT EXISTS (SELECT FROM tombstones WHERE owner = :owner AND id = :episode)
    AND NOT EXISTS (SELECT FROM records WHERE owner = :owner AND id = :episode)
"""
_EPISODE = """
noted AS (
    UPDATE users SET change = change + 1 FROM moved WHERE owner = :owner
    RETURNING change, last_seq),
episode AS (
    INSERT INTO records (owner, id, change, stamp, body, vector)
    SELECT :owner, :episode, change, :stamp, :before_seq || last_seq::text || :after_seq, :vector
    FROM noted)
"""
_JOB_IS_NEW = " AND NOT EXISTS (SELECT FROM jobs WHERE owner = :owner AND id = :job_id{n})"
_JOB = """
job{n} AS (
    INSERT INTO jobs (owner, tenant, id, body, attempts, error, due_at, free_at)
    SELECT :owner, :tenant, :job_id{n}, :body{n}, :attempts{n}, :error{n}, :due_at{n}, :free_at{n}
    FROM moved)
"""
_TYPES = {
    **dict.fromkeys(("stamp", "used_at", "max_messages", "format", "attempts"), "bigint"),
    **dict.fromkeys(("now", "at", "expires_at", "due_at", "free_at"), "float8"),
    "started_at": "timestamptz",
    "counts_losses": "boolean",
    "vector": "bytea",
}


def usual_append(
    command: Append, token: WriteToken, owner: str, started_at: bytes, format: int
) -> Statement | None:
    """The statement, or None for an add that is plainly not the usual one.

    It must run under the user's lock, and does nothing on another server or in another format. Its
    row has the message's seq and the thread's incarnation.
    """
    entry, episodes, jobs = command.entries[0], command.episodes, command.jobs
    if (
        len(command.entries) > 1
        or entry.instruction
        or entry.metadata
        or command.prompt_prefix is not None
        or not command.expiry.renew
        or (episodes and [each.id for each in episodes] != [episode_of(entry.id)])
        or (jobs and not len(jobs) == len({job.id for job in jobs}) <= _MAX_JOBS)
    ):
        return None
    values: dict[str, Any] = {
        "owner": owner, "thread": command.thread, "fence": digest(command.thread),
        "started_at": started_at, "format": format, "stamp": token.timestamp,
        "now": command.expiry.now, "expires_at": command.expiry.expires_at,
        "used_at": command.expiry.used_at, "max_messages": command.policy.max_log_messages,
        "counts_losses": bool(command.policy.summarize_at),
        "id": entry.id, "add": add_of(entry.id), "at": entry.at, "seal": entry.prefix_hash,
        "body": entry.body, "tenant": tenant_digest(command.scope.tenant),
    }  # fmt: skip
    for episode in episodes:
        parts = encode_record(episode._replace(seq=_SEQ)).split(str(_SEQ))
        if len(parts) != 2:
            return None
        values.update(episode=episode.id, vector=episode.vector)
        values.update(before_seq=parts[0], after_seq=parts[1])
    for n, job in enumerate(jobs):
        values[f"job_id{n}"] = job.id
        values.update({f"{name}{n}": value for name, value in job_columns(job).items()})
    sql, in_order = _statement(bool(episodes), len(jobs))
    return sql, in_order(values)


@cache
def _statement(has_episode: bool, jobs: int) -> tuple[str, Callable[[Any], tuple[Any, ...]]]:
    """The SQL with numbers for the names of its arguments, and what puts those in that order."""
    checks = _EPISODE_IS_NEW * has_episode + "".join(_JOB_IS_NEW.format(n=n) for n in range(jobs))
    moved = f"moved AS ({_MOVE_THREAD}{checks} RETURNING first_seq, last_seq, incarnation)"
    steps = [moved, _MESSAGE, *[_EPISODE] * has_episode]
    # PostgreSQL runs these from the last to the first, so this queues the jobs in their own order.
    steps += [_JOB.format(n=n) for n in reversed(range(jobs))]
    numbers: dict[str, int] = {}

    def numbered(name: re.Match[str]) -> str:
        kind = _TYPES.get(name[1].rstrip("0123456789"), "text")
        return f"${numbers.setdefault(name[1], len(numbers) + 1)}::{kind}"

    sql = f"WITH {','.join(steps)} SELECT last_seq, incarnation FROM moved"
    return re.sub(r"(?<!:):(\w+)", numbered, sql), itemgetter(*numbers)
