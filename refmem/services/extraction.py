"""The "extract" job: draw facts from what the user said, by rule and then by model (M1)."""

from collections.abc import Iterable

from refmem.domain.errors import MalformedReply
from refmem.domain.extraction.model import EXTRACTION_SCHEMA, extraction_request, parse_extraction
from refmem.domain.extraction.rules import facts_by_rule
from refmem.domain.extraction.said import Said
from refmem.domain.jobs import Job
from refmem.domain.policy import Policy
from refmem.domain.records import EPISODE, Fact, Filter, Source, StoredRecord
from refmem.domain.records.catalog import wording
from refmem.domain.records.consolidation import merge, reinforce
from refmem.domain.records.removal import Edit
from refmem.domain.scope import Scope
from refmem.ports import Llm
from refmem.services import recall, shelves
from refmem.services.engine import Engine
from refmem.services.indexing import with_indexing
from refmem.services.tidying import tidy_jobs

_NEIGHBOURS = 10


async def extract(engine: Engine, job: Job) -> None:
    scope, policy = job.scope, engine.policy(job.scope)
    shelf = await shelves.fetch(engine, scope)
    with shelf.mutex:
        episodes = [shelf.catalog.records.get(id) for id in job.ids]
        heard = [(e, _said(shelf, e)) for e in episodes if e and e.role == "user"]

    # The rules go first, so that what they find does not wait for a model that is down.
    ruled = [facts_by_rule(said, policy.fact_patterns) for _, said in heard]
    for (episode, _), facts in zip(heard, ruled, strict=True):
        for fact in facts:
            await _learn(engine, scope, fact, episode)

    named = policy.extraction_llm
    llm = engine.llm if named is None else None if named == "rules" else engine.named_llm(named)
    malformed = None
    for (episode, said), known in zip(heard, ruled, strict=True) if llm else ():
        try:
            facts = await _ask(engine, llm, scope, said, policy) if llm else []
        except MalformedReply as error:  # the other messages still get their turn
            malformed = error
            continue
        for fact in facts:
            if fact.key is None or all(fact.key != each.key for each in known):
                await _learn(engine, scope, fact, episode)
    if malformed:
        raise malformed

    def finish(shelf: shelves.Shelf) -> Edit:
        held = shelf.catalog.records
        return Edit(
            put=reinforce(shelf.catalog, job.used, job.timestamp),
            drop=[id for id in job.ids if id in held and held[id].status == "pending"],
            jobs=tidy_jobs(engine, scope, shelf.catalog, policy),
        )

    # Most messages teach nothing. Then the copy in hand shows whether there is anything to finish.
    with shelf.mutex:
        settled = not (any(ruled) or (llm and heard) or any(finish(shelf)))
    if not settled:
        await shelves.edit(engine, scope, finish, shelf.epoch)


def restatements(
    shelf: shelves.Shelf, record: StoredRecord, unread: Iterable[str], policy: Policy
) -> list[Source]:
    """Where, as far as the rules can tell, messages that await extraction state this fact again."""
    wanted = wording(record.namespace, record.type, record.text)
    return [
        _source(episode)
        for episode in map(shelf.catalog.records.get, unread)
        if episode and episode.role == "user"
        for fact in facts_by_rule(_said(shelf, episode), policy.fact_patterns)
        if wording(fact.namespace, fact.type, fact.text) == wanted
    ]


def _source(episode: StoredRecord) -> Source:
    return Source(episode.id, episode.created_at, episode.timestamp, episode.thread, episode.seq)


def _said(shelf: shelves.Shelf, episode: StoredRecord) -> Said:
    before = shelf.catalog.before(episode)
    asked = before.text if before and before.role == "assistant" else ""
    return Said(episode.text, episode.created_at, episode.utc_offset, asked)


async def _ask(engine: Engine, llm: Llm, scope: Scope, said: Said, policy: Policy) -> list[Fact]:
    """Show the model the nearest facts too, so that it can say "the same" or "no longer"."""
    shelf = await shelves.fetch(engine, scope)
    only = Filter(engine.runtime.now(), namespace="default")
    search = await recall.prepare(engine, scope, shelf, said.text, only, policy)
    with shelf.mutex:
        near = [hit.record for hit in search.rank(_NEIGHBOURS, lambda r: r.type != EPISODE)]
        # A contradiction often shares no word with what it contradicts, so fill up with the newest.
        newest = sorted(filter(only.accepts, shelf.catalog.facts.values()), key=_newest_first)
    neighbours = list({each.id: each for each in near + newest}.values())[: 2 * _NEIGHBOURS]
    request = extraction_request(said, neighbours, policy.extraction_prompt)
    return parse_extraction(await llm.complete(request, EXTRACTION_SCHEMA), said, neighbours)


def _newest_first(record: StoredRecord) -> tuple[float, str]:
    return -record.said_at, record.id


async def _learn(engine: Engine, scope: Scope, fact: Fact, episode: StoredRecord) -> None:
    def plan(shelf: shelves.Shelf) -> Edit:
        held = shelf.catalog.records.get(episode.id)  # its timestamp is new if it was added again
        if held is None:  # deleted while we were reading it (E3, E4)
            engine.report("extraction_abandoned")
            return Edit()
        _, changed = merge(shelf.catalog, fact, _source(held), held.utc_offset)
        return with_indexing(engine, scope, Edit(changed))

    await shelves.edit(engine, scope, plan)
