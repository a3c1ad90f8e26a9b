"""The rules against labelled messages. benchmarks/facts.py explains the files' format."""

from pathlib import Path

import pytest

import refmem
from benchmarks.facts import Example, judge, read_examples

HERE = Path(__file__).parent


@pytest.mark.parametrize("file", ["english.txt", "chinese.txt"])
def test_each_message_gives_its_facts_and_no_others(file):
    examples = read_examples(HERE / file)
    with refmem.Memory(background=False) as memory:
        verdicts = {example.said: judge(example, memory) for example in examples}
    assert len(verdicts) > 300
    assert {said: v for said, v in verdicts.items() if v.missed or v.wrong} == {}


def test_an_indirect_statement_gives_its_fact_or_none():
    with refmem.Memory(background=False) as memory:
        verdicts = {e.said: judge(e, memory) for e in read_examples(HERE / "indirect.txt")}
    assert len(verdicts) > 300
    assert {said: v.wrong for said, v in verdicts.items() if v.wrong} == {}


@pytest.mark.parametrize("label", ["Ann", "Lee", "Ann Lee Jones"])
def test_the_judge_takes_a_part_of_a_name_for_a_wrong_one(label):
    with refmem.Memory(background=False) as memory:
        verdict = judge(Example("", "My name is Ann Lee.", [("name", label)], set()), memory)
    assert verdict == (0, [("name", label)], ["The user's name is Ann Lee"])
