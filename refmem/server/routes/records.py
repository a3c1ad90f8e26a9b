"""Long-term records. A user and a shared store have the same routes, so they are written once."""

from typing import Any, Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from refmem import Deletion, Record
from refmem.domain.arguments import MAX_PAGE
from refmem.server.callers import READS_ONLY, Segment, id_from
from refmem.server.problems import Refusal
from refmem.server.routes.exact import ExactRoute
from refmem.server.routes.exports import JsonLines, streamed
from refmem.server.routes.shapes import After, Body, Json, Limit, Namespace, Paged, Time


class Remember(Body):
    text: str = Field(min_length=1, examples=["Is allergic to peanuts"])
    key: str | None = Field(None, description="A later fact with this key supersedes this one.")
    type: str | None = Field(None, description='By default "fact".')
    namespace: Namespace = None
    importance: float | None = Field(None, ge=0, description="By default 1.")
    pinned: bool | None = Field(None, description="A pinned record is in every context.")
    valid_until: Time | None = None
    metadata: Json | None = None
    at: Time | None = None


class RecordChanges(Body):
    cleared_by_null = ("valid_until",)

    text: str | None = None
    pinned: bool | None = None
    importance: float | None = Field(None, ge=0)
    valid_until: Time | None = Field(None, description="Null makes the record last for ever.")
    metadata: Json | None = None


class Recall(Body):
    query: str
    k: int | None = Field(None, ge=0, le=MAX_PAGE, description="The most records; by default 5.")
    type: str | None = None
    namespace: str | None = None
    since: Time | None = None
    until: Time | None = None


class Recalled(BaseModel):
    records: list[Record]
    degraded: list[str] = Field(description="The parts that failed, so that some may be missing.")


class RecordPage(Paged[Record, str]):
    """A page of records."""


def router_for(prefix: str, tag: str, owner_type: Any) -> APIRouter:
    """`owner_type` is `TheUser` or `TheSharedStore`, to match the parameter in `prefix`."""
    router = APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=ExactRoute,
        generate_unique_id_function=lambda route: f"{tag}_{route.name}",
    )

    @router.post("/memories")
    async def remember(owner: owner_type, body: Remember) -> Record:
        """Store a fact, or reinforce the same fact if it is already known."""
        record: Record = await owner.remember(**body.given())
        return record

    @router.get("/memories")
    async def list_memories(
        owner: owner_type,
        limit: Limit = 50,
        after: After = None,
        type: str | None = None,
        namespace: str | None = None,
        status: Literal["active", "superseded", "expired", "any"] = "active",
    ) -> RecordPage:
        """Records, in the order in which each was last stated. Episodes need `type=episode`."""
        wanted = None if status == "any" else status
        page = await owner.list_memories(
            limit, after, type=type, namespace=namespace, status=wanted
        )
        return RecordPage(items=page, next=page.next)

    @router.get("/memories/{id}")
    async def get_memory(owner: owner_type, id: Segment) -> Record:
        """One record."""
        return _found(await owner.get(id_from(id)))

    @router.patch("/memories/{id}")
    async def update_memory(owner: owner_type, id: Segment, body: RecordChanges) -> Record:
        """Change a record. New text makes a new record, with its own id, that supersedes it."""
        return _found(await owner.update(id_from(id), **body.given()))

    @router.delete("/memories/{id}")
    async def forget(owner: owner_type, id: Segment) -> Deletion:
        """Remove a record and the episodes that it came from. `count` is 0 if there was none."""
        deletion: Deletion = await owner.forget(id_from(id))
        return deletion

    @router.post("/recall", openapi_extra=READS_ONLY)
    async def recall(owner: owner_type, body: Recall) -> Recalled:
        """The records that best match a query, best first. This changes nothing."""
        found = await owner.recall(**body.given())
        return Recalled(records=list(found), degraded=list(found.degraded))

    @router.get("/export", response_class=JsonLines)
    async def export(owner: owner_type) -> StreamingResponse:
        """Everything that an erasure would remove, as JSON Lines for `refmem import`."""
        return await streamed(owner.export())

    @router.delete("")
    async def erase(owner: owner_type) -> Deletion:
        """Remove everything that this owner has. Until `complete`, workers carry on removing."""
        deletion: Deletion = await owner.erase()
        return deletion

    return router


def _found(record: Record | None) -> Record:
    if record is None:
        raise Refusal(404, "no_such_record", "there is no record with this id")
    return record
