"""`find`: each query gives what it names, as the store has it now."""

import pytest

from properties.contracts.driving import ALICE, BOB, NOW, OTHER, NeedsStore, change, fact, id_of
from refmem.api.drivers import SystemRuntime
from refmem.domain.policy import Limits, Policy
from refmem.domain.recall.candidates import Search
from refmem.domain.records import Filter, Source
from refmem.domain.records.query import RecordQuery
from refmem.domain.threads.log import episode_of
from refmem.services.assembly import Ports, Services

SAID_IN_CHAT = (Source(episode_of(id_of("mango")), NOW - 5, 0, "chat", 2),)
FACTS = [
    fact("Lives in Oslo", key="city", status="superseded", created_at=NOW - 50),
    fact("Lives in Lima", key="city", sources=SAID_IN_CHAT),
    fact("Is a VIP", pinned=True, created_at=NOW - 20),
]
BRIEF = Policy(retention={"fact": 30})
QUERIES = {
    "nothing": (RecordQuery(), []),
    "ids": (RecordQuery([FACTS[2].id, "unknown"]), ["Is a VIP"]),
    "texts": (RecordQuery(texts=["lives in  LIMA."]), ["Lives in Lima"]),
    "keys": (RecordQuery(keys=["city"]), ["Lives in Lima", "Lives in Oslo"]),
    "same key": (RecordQuery([FACTS[0].id], same_key=True), ["Lives in Lima", "Lives in Oslo"]),
    "pinned": (RecordQuery(pinned=True), ["Is a VIP"]),
    "thread": (RecordQuery(thread="chat"), ["Lives in Lima", "hi", "mango", "ok", "bye"]),
    "turns": (RecordQuery([FACTS[1].id], turns=True), ["Lives in Lima", "hi", "mango"]),
    "replies": (
        RecordQuery([FACTS[1].id], turns=True, replies=True),
        ["Lives in Lima", "hi", "mango", "ok"],
    ),
    "newest facts": (RecordQuery(newest_facts=(1, Filter(NOW))), ["Lives in Lima"]),
    "lapsing": (RecordQuery(lapsing=(BRIEF, NOW)), ["Is a VIP", "Lives in Oslo"]),
    "over bounds": (
        RecordQuery(lapsing=(Policy(max_facts=2), NOW), over_bounds=True),
        ["Lives in Oslo"],
    ),
}


class FindContract(NeedsStore):
    @pytest.fixture
    def find(self, s):
        s.add("hi", "mango", "ok", "bye", episodes=True)
        s.add("elsewhere", key=OTHER, episodes=True)
        s.edit(put=FACTS)
        ports = Ports(s.adapter, SystemRuntime(None, True), lambda scope: Policy(), Limits(), print)
        store = Services(ports).store
        return lambda query, scope=ALICE: s.loop.run_until_complete(store.find(scope, query))

    @pytest.mark.parametrize("name", QUERIES)
    def test_a_query_finds_what_it_names_and_nothing_of_another_user(self, find, name):
        query, texts = QUERIES[name]
        records = find(query).records
        assert sorted(each.text for each in records.by_id.values()) == sorted(texts)
        assert (records.totals, find(query, BOB).records.by_id) == ((5, 3), {})

    def test_a_search_finds_its_matches_with_their_neighbours(self, find):
        found = find(RecordQuery(search=Search("mangoes", Filter(NOW), Policy()))).candidates
        (match,) = found.by_keyword
        around = found.before[match], match, found.after[match]
        assert [each.record.text for each in around] == ["hi", "mango", "ok"]

    def test_find_sees_every_write_and_gives_the_version_to_commit_against(self, s, find):
        assert len(find(RecordQuery(everything=True)).records.by_id) == 8
        s.edit(drop=[FACTS[2].id])
        assert find(RecordQuery(pinned=True)).records.by_id == {}
        fence = s.erase_at(5).fence
        found = find(RecordQuery(everything=True))
        assert (found.records.by_id, found.fence) == ({}, fence)
        assert s.commit(ALICE, change(found.version, "next"), NOW)
