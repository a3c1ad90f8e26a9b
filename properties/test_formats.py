"""Ids stay apart (I1), and what is stored or exported comes back as it was (L3)."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import refmem
from fakes import FakeRedis
from refmem.adapters.codecs import decode_record, encode_record
from refmem.domain.export import check_row, record_row
from refmem.domain.records import Source, StoredRecord
from refmem.domain.scope import MAX_ID_BYTES, Scope, checked_text, digest
from refmem.testing import ManualClock

names = st.text(min_size=1, max_size=8)
times = st.floats(0, 4e9)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=6,
)
sources = st.builds(
    Source, st.just("r" + digest()), times, st.just(0), st.none() | names, st.integers(1, 9)
)
records = st.builds(
    StoredRecord,
    id=st.just("f" + digest()),
    stamp=st.just(0),
    type=st.just("fact"),
    text=names.filter(str.strip),
    created_at=times,
    utc_offset=st.sampled_from([0, 28_800, -12_600]),
    status=st.sampled_from(["active", "superseded"]),
    namespace=st.just("default") | names,
    key=st.none() | names,
    importance=st.just(1.0) | st.floats(0, 2),
    pinned=st.booleans(),
    confidence=st.just(1.0) | st.floats(0, 1),
    valid_until=st.none() | times,
    metadata=st.dictionaries(names, json_values, max_size=2).map(json.dumps),
    sources=st.tuples(sources),
    thread=st.none() | names,
    seq=st.none() | st.integers(1, 9),
    role=st.just(""),
    speaker=st.just(""),
    used_stamp=st.just(0),
    vector=st.none(),
)


@given(st.text(':,"\\a ', max_size=6), st.data())
def test_no_two_ways_of_cutting_a_text_have_one_digest(text, data):
    cuts = st.integers(0, len(text))
    first, second = data.draw(cuts), data.draw(cuts)
    same = digest(text[:first], text[first:]) == digest(text[:second], text[second:])
    assert same == (first == second)
    assert digest(text[:first], text[first:]) != digest(text)


@given(st.sampled_from("aé茶🍵"), st.integers(-2, 2), st.text(max_size=2))
def test_an_id_is_taken_as_it_is_or_refused_by_its_length_in_bytes(letter, excess, ending):
    id = letter * (MAX_ID_BYTES // len(letter.encode()) + excess) + ending
    if len(id.encode()) <= MAX_ID_BYTES:
        assert checked_text(id, "an id") == id
    else:
        with pytest.raises(refmem.InvalidInput):
            checked_text(id, "an id")


@given(records)
def test_a_record_is_stored_without_loss(record):
    assert decode_record(record.id, record.stamp, json.loads(encode_record(record))) == record


@given(records, st.tuples(names, names), st.booleans())
def test_a_record_is_exported_without_loss(record, scope, unread):
    row = check_row(json.loads(json.dumps(record_row(Scope(*scope), record, unread))))
    assert json.loads(row.record.metadata) == json.loads(record.metadata)
    assert (row.scope, row.record._replace(metadata=record.metadata)) == (scope, record)


@given(names, names, st.lists(st.tuples(st.text(), json_values), min_size=1, max_size=3))
def test_any_thread_moves_from_one_store_to_another_unchanged(user, thread, said):
    messages = [{"role": "user", "content": text, "extra": extra} for text, extra in said]
    settings = {"clock": ManualClock(), "background": False}
    with refmem.Memory(FakeRedis(), **settings) as source, refmem.Memory(**settings) as target:
        chat = source.user(user).thread(thread)
        chat.add(messages)
        chat.log_event(said[0][1])
        target.load(json.loads(json.dumps(list(source.user(user).export()))))
        copy = target.user(user).thread(thread)
        assert (copy.messages(), copy.events()) == (messages, [said[0][1]])
