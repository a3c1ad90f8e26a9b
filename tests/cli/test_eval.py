"""`refmem eval`, on files small enough to score by hand."""

import gzip
import json
from pathlib import Path

import pytest

from refmem.cli.eval.sets import read_cases

LOCOMO = {
    "conversation": {
        "session_10_date_time": "9:05 am on 2 June, 2023",
        "session_10": [
            {"speaker": "Ann", "dia_id": "D10:1", "text": "Look!", "blip_caption": "a red kayak"}
        ],
        "session_2_date_time": "1:56 pm on 8 May, 2023",
        "session_2": [
            {"speaker": "Ann", "dia_id": "D2:1", "text": "Which race did you run?"},
            {"speaker": "Bo", "dia_id": "D2:2", "text": "The Oslo one."},
        ],
        "session_11_date_time": "9:05 am on 9 June, 2023",
    },
    "qa": [
        {"question": "Which race was run?", "evidence": ["D2:1; D:2:02"], "category": 1},
        {"question": "Who has a kayak?", "evidence": ["D10:1", "D9:9"], "category": 4},
        {"question": "A walrus?", "evidence": ["D2:2"], "category": 4},
        {"question": "Without evidence?", "evidence": ["D"], "category": 2},
        {"question": "Never said?", "evidence": ["D2:1"], "category": 5},
    ],
}
LONGMEMEVAL = {
    "question": "我喝什么茶？",
    "question_type": "single-session-user",
    "question_date": "2023/05/30 (Tue) 23:40",
    "haystack_dates": ["2023/05/20 (Sat) 02:21", "2023/05/21 (Sun) 10:00"],
    "haystack_sessions": [
        [
            {"role": "user", "content": ""},
            {"role": "user", "content": "常喝乌龙茶", "has_answer": True},
        ],
        [{"role": "assistant", "content": "Hello", "has_answer": False}],
    ],
}


def written(*items):
    Path("set.json").write_text(json.dumps(items))
    return "set.json"


def test_recall_is_the_mean_share_of_evidence_found(cli):
    assert cli(f"eval {written(LOCOMO)} --json").json == {
        "k": 10,
        "embedder": None,
        "questions": 3,
        "bm25": 50.0,
        "refmem": 66.67,
        "kinds": {
            "multi-hop": {"questions": 1, "bm25": 50.0, "refmem": 100.0},
            "single-hop": {"questions": 2, "bm25": 50.0, "refmem": 50.0},
        },
    }
    assert cli("eval set.json -k 1").out.splitlines()[-1].split() == ["all", "3", "50.0", "50.0"]


def test_turns_keep_their_order_and_dates_and_lose_their_labels(cli):
    locomo, longmemeval = read_cases(written(LOCOMO, LONGMEMEVAL))
    assert [f"{turn.at:%F %R}" for turn in locomo.turns] == ["2023-05-08 13:56"] * 2 + [
        "2023-06-02 09:05"
    ]
    assert locomo.asked_at == locomo.turns[-1].at
    assert longmemeval.turns[0].message == {"role": "user", "content": "常喝乌龙茶"}
    assert f"{longmemeval.asked_at:%F %R}" == "2023-05-30 23:40"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["set.json", "set.json.gz"])
def test_a_file_reads_the_same_however_it_was_saved(cli, name, encoding):
    data = json.dumps([LONGMEMEVAL], ensure_ascii=False, indent=2).encode(encoding)
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    assert cli(f"eval {name} --json").json["refmem"] == 100


def test_a_sample_is_evenly_spaced(cli):
    path = written(*({**LONGMEMEVAL, "question_type": str(n)} for n in range(6)))
    assert list(cli(f"eval {path} --sample 2 --json").json["kinds"]) == ["0", "3"]


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ({"messages": []}, "item 2: it has neither LoCoMo's"),
        ({"conversation": {}}, "item 2: the field 'qa' is missing"),
        ({**LOCOMO, "qa": [{"category": 1e999}]}, "a category must be a whole number, not inf"),
        ({**LONGMEMEVAL, "haystack_dates": []}, "2 haystack_sessions and 0 dates"),
        ({**LONGMEMEVAL, "question_date": "soon"}, "'soon' is not a time"),
        ({**LONGMEMEVAL, "question": 7}, "'question' must be text"),
        ({**LONGMEMEVAL, "haystack_sessions": [3, 4]}, "a field has the wrong form"),
    ],
)
def test_a_faulty_item_is_named_with_the_cause(cli, item, cause):
    outcome = cli(f"eval {written(LOCOMO, item)}")
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("set.json", b"[]", "no question with evidence"),
        ("set.json", b"[{", "not one JSON document"),
        ("set.json", gzip.compress(b"[]", mtime=0), "must be named *.gz"),
        ("set.gz", gzip.compress(b"[]", mtime=0)[:-9], "not a whole gzip file"),
    ],
    ids=["empty", "cut short", "misnamed", "cut gzip"],
)
def test_a_faulty_file_is_refused_with_the_cause(cli, name, data, cause):
    Path(name).write_bytes(data)
    assert cause in cli(f"eval {name}").err
