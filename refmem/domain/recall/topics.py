"""Everyday subjects, so that "what pets do I have" finds "we got a puppy" without an embedder.

A topic is one more term. A query holds it if it has a word from before the colon, and a record if
it has any word of the line. So "pet" finds "puppy", and "puppy" does not find "cat".
"""

from functools import cache
from typing import NamedTuple

from refmem.domain.recall.english import stem

MARK = "#"  # which no word holds

_LINES = """
    pet animal: dog puppy pup cat kitten rabbit hamster bird parrot fish turtle snake lizard horse
    dog puppy pup:
    cat kitten kitty:
    child kid: son daughter baby toddler
    family relative: mother father parent sister brother son daughter kid child wife husband \
        grandmother grandfather grandma grandpa aunt uncle cousin niece nephew
    parent: mother father
    sibling: sister brother
    partner spouse marry relationship: wife husband girlfriend boyfriend fiance single divorce
    friend buddy pal mate:
    colleague coworker: teammate boss
    job work career occupation profession employer: hire employ company office
    live home hometown address: move apartment house
    travel trip vacation holiday visit: journey tour abroad flight
    country: america usa canada mexico brazil england uk britain ireland scotland france germany \
        italy spain portugal greece sweden norway india china japan korea thailand australia
    city: london paris rome berlin madrid barcelona tokyo beijing shanghai sydney toronto york \
        boston chicago seattle francisco angeles miami
    sport exercise workout fitness: gym run swim yoga football soccer basketball baseball tennis \
        golf ski surf cycle boxing climb
    hobby pastime interest: enjoy passion fun
    outdoor: hike camp climb fish surf kayak ski picnic trail beach mountain
    instrument: guitar piano violin drum cello flute clarinet saxophone trumpet ukulele
    music song band musician: concert album singer sing jazz rock
    art artwork: paint draw sketch sculpture pottery
    book novel author: read
    movie film: watch cinema
    photo picture pic photograph:
    food dish meal eat recipe diet: cook bake dinner lunch breakfast soup salad pasta pizza \
        chicken curry cake dessert vegan vegetarian
    drink beverage: tea coffee juice wine beer soda cocktail
    car vehicle: drive truck van
    health illness injury medical sick: doctor hospital pain hurt surgery diagnose allergy allergic
    doctor physician: dr dentist surgeon
    education study degree school: college university graduate class course
    buy purchase: order
    favorite prefer: love
    start begin:
    finish complete:
    recommend suggest advice: tip
    color: red orange yellow green blue purple pink black white grey gray brown
    age old birthday: born
    problem issue trouble difficulty challenge struggle setback: tough
    goal dream ambition aim: hope
    award prize achievement accomplishment: win medal trophy
    cost price spend expense: pay dollar euro budget
    shop store business: customer
    clothes clothing outfit wear: shirt dress jacket jeans shoe boot
    plant flower garden: tree herb
    language: english spanish french german italian chinese mandarin japanese
    relax unwind stress: calm
    help support assist:
    die death: funeral
    gift present:
"""


class Topics(NamedTuple):
    asked_by: dict[str, str]  # the topic that a stem in a query stands for
    held_by: dict[str, tuple[str, ...]]  # the topics that a stem in a record falls under


@cache
def topics() -> Topics:
    found = Topics({}, {})
    for line in _LINES.strip().splitlines():
        cues, others = (list(map(stem, words.split())) for words in line.split(":"))
        topic = MARK + cues[0]
        found.asked_by.update(dict.fromkeys(cues, topic))
        for each in dict.fromkeys(cues + others):
            found.held_by[each] = (*found.held_by.get(each, ()), topic)
    return found
