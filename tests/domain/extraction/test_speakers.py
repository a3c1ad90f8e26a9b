"""Whose a fact is, and when two statements are the same fact or replace each other (M2)."""

import json

import pytest

from refmem import FactPattern
from refmem.testing import ScriptedModel
from tests.domain.extraction.conftest import data_of


@pytest.mark.parametrize(
    ("first", "second", "facts"),
    [
        (
            "I'm a Gold member",
            "My name is Tom",
            ["Priya's membership tier is Gold", "Tom's name is Tom"],
        ),
        ("我是金卡会员", "我是银卡会员", ["Priya的会员等级是金卡", "Tom的会员等级是银卡"]),
        ("I'm vegan", "I'm vegan", ["Priya's diet is vegan", "Tom's diet is vegan"]),
        ("I'm allergic to eggs", "I'm no longer allergic to eggs", ["Priya is allergic to eggs"]),
    ],
)
def test_a_fact_belongs_to_its_speaker(customer, first, second, facts):
    family = customer()
    family.says(first, name="Priya")
    family.says(second, name="Tom")
    assert family.facts() == facts
    later = family.user.thread("later")
    later.add({"role": "user", "name": "Tom", "content": "Hello"})
    assert sorted(record.text for record in later.context().memories) == facts


def test_a_newer_value_replaces_only_its_own_speakers(customer):
    family = customer()
    family.says("I live in Oslo")
    family.says("I live in Leeds", name="Priya")
    family.says("I live in York", name="Tom")
    family.says("I moved to Bath", name="Priya")
    assert family.facts() == ["Priya lives in Bath", "The user lives in Oslo", "Tom lives in York"]


def test_a_speaker_called_user_is_the_user(customer):
    alice = customer()
    alice.says("I live in Oslo")
    alice.says("I moved to Bath", name="user")
    assert alice.facts() == ["The user lives in Bath"]


def test_what_the_application_remembers_replaces_and_is_replaced_by_any_speakers_value(customer):
    alice = customer()
    alice.says("I live in Oslo", name="alice")
    alice.waits(1)
    alice.user.remember("Lives in Rome", key="address")
    assert alice.facts() == ["Lives in Rome"]
    alice.says("I moved to Bath", name="alice")
    assert alice.facts() == ["alice lives in Bath"]


def test_a_models_fact_belongs_to_its_speaker_and_the_model_sees_no_other_speakers(customer):
    def note(call):
        return json.dumps([{"text": f"The user likes {data_of(call)['message']}", "key": "drink"}])

    model = ScriptedModel(note)
    family = customer(model)
    family.says("tea", name="Priya")
    family.says("coffee", name="Tom")
    assert family.facts() == ["Priya likes tea", "Tom likes coffee"]
    assert data_of(model.calls[-1])["known"] == []


def test_an_own_patterns_fact_names_its_speaker(customer):
    family = customer(fact_patterns=[FactPattern(r"my size is (\d+)", "Size: {0}", key="size")])
    family.says("my size is 38", name="Priya")
    family.says("my size is 44", name="Tom")
    assert family.facts() == ["Priya: Size: 38", "Tom: Size: 44"]


def test_two_values_stated_together_both_stand_until_a_third_replaces_them(customer):
    alice = customer()
    alice.says("My name is Mohammed, but call me Mo")
    alice.says("Call me Mo")
    assert alice.facts() == ["The user's name is Mo", "The user's name is Mohammed"]
    alice.says("Call me Hamid")
    assert alice.facts() == ["The user's name is Hamid"]


def test_two_values_of_one_key_in_a_models_reply_both_stand(customer):
    pets = ["The user has a cat", "The user has a dog"]
    alice = customer(ScriptedModel(json.dumps([{"text": each, "key": "pet"} for each in pets])))
    alice.says("Meet the household")
    assert alice.facts() == pets


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Locker code is aBc9", "Locker code is AbC9"),
        ("Locker code is abc9.", "Locker code is ABC9."),
        ("The gate word is sunShine", "The gate word is SunShine"),
        ("柜子编号是aBc9", "柜子编号是AbC9"),
    ],
)
def test_a_code_that_differs_only_by_case_is_a_new_value(customer, old, new):
    alice = customer()
    alice.user.remember(old, key="locker")
    alice.waits(1)
    alice.user.remember(new, key="locker")
    assert (alice.facts(), alice.facts("superseded")) == ([new], [old])


def test_the_case_of_the_words_around_a_code_makes_no_new_fact(customer):
    alice = customer()
    first = alice.user.remember("Locker code is aBc9", key="locker")
    assert alice.user.remember("LOCKER  code is aBc9.", key="locker").id == first.id
