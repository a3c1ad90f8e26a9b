"""Recall at 10 as `importance / (1 + days)` is given a floor, and as a cosine threshold rises.

A file is in LoCoMo's or LongMemEval's format. Without one the customers are generated, and without
`--embedder` a fake that hashes words stands in: both show the method, and little about real use.
"""

import functools
import math
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, timezone
from random import Random
from statistics import fmean

from matplotlib.figure import Figure

import refmem
from benchmarks.experiments.customers import GOODS, small_talk
from benchmarks.experiments.setting import Setting, Table
from fakes import FakeEmbedder
from refmem.adapters.models.local_embedder import LocalEmbedder
from refmem.api.drivers import step
from refmem.cli.eval.sets import Case, Question, Turn, read_cases
from refmem.ports import Embedder
from refmem.testing import ManualClock

SIZE = 10
K = 10
FLOORS = (0.0, 0.1, 0.25, 0.5, 0.75, 0.9, 1.0)
THRESHOLDS = (0.0, 0.3, 0.5, 0.6, 0.7, 0.8)


def run(setting: Setting, figure: Figure) -> Table:
    cases = [case for path in setting.files for case in read_cases(path)[: setting.size]]
    cases = cases or [_generated(Random(seed)) for seed in range(setting.size)]
    by_floor, by_threshold, empty = defaultdict(list), defaultdict(list), defaultdict(list)
    for case in cases:
        for floor, share in _under_decay(case):
            by_floor[floor].append(100 * share)
        for threshold, found, question in _over_thresholds(case, setting.embedder):
            by_threshold[threshold].append(100 * _share(question, found))
            empty[threshold].append(100 * (not found))

    left, right = figure.subplots(1, 2, sharey=True)
    left.plot(FLOORS, [fmean(by_floor[floor]) for floor in FLOORS], "o-")
    left.set(xlabel="floor (0 is the bare formula, 1 is no decay)", ylabel="%", ylim=(0, 102))
    left.set_title("Recall at 10 under decay")
    for name, measured in (("recall at 10", by_threshold), ("questions with no result", empty)):
        right.plot(THRESHOLDS, [fmean(measured[each]) for each in THRESHOLDS], "o-", label=name)
    right.axvline(0.7, color="grey", linestyle=":")
    right.set(xlabel="least cosine", title="Vector search alone, over a threshold")
    right.legend(frameon=False)
    return [
        ["search", "recall at 10", "questions with no result"],
        *([f"keywords, floor {f}", f"{fmean(by_floor[f]):.1f}", ""] for f in FLOORS),
        *(
            [f"vectors, cosine ≥ {t}", f"{fmean(by_threshold[t]):.1f}", f"{fmean(empty[t]):.0f}%"]
            for t in THRESHOLDS
        ),
    ]


def _share(question: Question, found: set[int]) -> float:
    return len(question.evidence & found) / len(question.evidence)


def _under_decay(case: Case) -> Iterator[tuple[float, float]]:
    policy = refmem.Policy()
    clock = ManualClock(case.asked_at)
    with refmem.Memory(policy=lambda *_: policy, clock=clock, background=False) as memory:
        user = memory.user("customer")
        places: dict[tuple[str | None, int | None], int] = {
            (turn.thread, user.thread(turn.thread).add(turn.message, at=turn.at).seq): place
            for place, turn in enumerate(case.turns)
        }
        memory.flush()
        for floor in FLOORS:
            policy = refmem.Policy(decay_floor=floor)
            for question in case.questions:
                records = user.recall(question.text, k=K)
                found = {places[record.source_thread, record.source_seq] for record in records}
                yield floor, _share(question, found)


def _over_thresholds(
    case: Case, embedder: str | None
) -> Iterator[tuple[float, set[int], Question]]:
    """The advice as it is given, so with none of refmem's ranking: cosines and a cut-off."""
    texts = [f"{t.message.get('name', '')}: {t.message['content']}" for t in case.turns]
    turns = _unit_vectors(texts, embedder)
    asked = _unit_vectors([question.text for question in case.questions], embedder)
    for question, vector in zip(case.questions, asked, strict=True):
        cosines = [sum(map(operator.mul, vector, turn)) for turn in turns]
        nearest = sorted(range(len(turns)), key=cosines.__getitem__, reverse=True)[:K]
        for threshold in THRESHOLDS:
            yield threshold, {at for at in nearest if cosines[at] >= threshold}, question


def _unit_vectors(texts: Sequence[str], embedder: str | None) -> list[list[float]]:
    vectors = step(_embedder(embedder).embed(texts))
    lengths = (math.hypot(*vector) for vector in vectors)
    return [[float(x) / length for x in v] for v, length in zip(vectors, lengths, strict=True)]


@functools.cache
def _embedder(name: str | None) -> Embedder:
    return LocalEmbedder(name) if name else FakeEmbedder()


def _generated(rng: Random) -> Case:
    """Every few weeks a purchase, amid small talk about the same goods. Then a question on each."""
    day, turns, questions = datetime(2030, 1, 1, tzinfo=timezone.utc), list[Turn](), []
    for good in rng.sample(GOODS[0], 6):
        bought = f"I bought a {good} for my {rng.choice(['sister', 'uncle', 'neighbour'])}."
        questions.append(Question(f"For whom did I buy the {good}?", "", frozenset([len(turns)])))
        log = [{"role": "user", "content": bought}, *small_talk(rng, 20, 0, (1, 2))[1:]]
        turns += [Turn(good, message, day) for message in log]
        day += timedelta(rng.randint(1, 40))
    return Case(turns, questions, turns[-1].at)
