"""Who has data in a store, and erasing a whole tenant (T1, T2).

Every write that creates data also records its owner's name, in the same step. So the directory of a
tenant is never missing a user. The name goes again once the owner has no thread, record, cached
answer or job left, which a store checks when it finishes a job or removes something that expired.

A tenant is erased in two stages. `EraseTenant` leaves a fence, and then each owner in the directory
is erased in turn. No write older than that fence survives. If the write's owner is in the
directory, that owner's erasure undoes or refuses it. If not, the tenant's fence refuses it. An
owner who is added later inherits the tenant's fence. So only an owner's first write has to check
the tenant's fence.
"""

from typing import NamedTuple

from refmem.domain.jobs import Job
from refmem.domain.scope import Scope
from refmem.domain.store.fences import WriteToken, check_fence, inherited_fence, user_fence
from refmem.domain.store.queue import enqueued
from refmem.domain.store.rows import NOTHING, TOMBSTONE_SECONDS, Decision, Effects, Lookups

TENANT_FENCE = "tenant"  # the id of the tombstone that holds it, in the tenant's own scope


def with_owner(found: Lookups, effects: Effects) -> Effects:
    """A rule's effects, with the owner's name if they create data. Stores do this for each rule."""
    creates = effects.put_threads or effects.put_changes or effects.answers_until
    if not (creates or effects.record_name) or found.user().named:
        return effects
    user = (effects.put_user or found.user())._replace(named=True)
    if fence := inherited_fence(found):  # An edit that was planned without this fence must lose.
        user = user._replace(fence=max(user.fence, fence), version=found.nonce)
    return effects._replace(put_user=user)


class NoteAnswer(NamedTuple):
    """Record the owner of a cached answer, which may be kept on another server.

    Its result is the user's fence.
    """

    scope: Scope
    expires_at: float

    def decide(self, found: Lookups, token: WriteToken) -> Decision[int]:
        fence = user_fence(found)
        check_fence(fence, token)
        if found.user().named and self.expires_at <= found.answers_until():
            return fence, NOTHING
        return fence, Effects(answers_until=self.expires_at)


class EraseTenant(NamedTuple):
    """Fence a tenant, and queue the job that erases its owners if the caller does not get to it."""

    scope: Scope  # the tenant's own
    now: float
    job: Job  # it is stored with this write's timestamp

    def decide(self, found: Lookups, token: WriteToken) -> Decision[None]:
        earlier = found.tombstone(TENANT_FENCE) or 0
        return None, Effects(
            put_tombstones=[(TENANT_FENCE, max(token.timestamp, earlier))],
            drop_usage=token.timestamp > earlier,  # A needless replay spares what was used since.
            kept_until=self.now + TOMBSTONE_SECONDS,
            put_jobs=enqueued(found, [self.job._replace(timestamp=token.timestamp)]),
        )
