"""Running a plan, and cutting a failing one down to what matters."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from chaos.simulator.healing import heal, unhealed
from chaos.simulator.history import History, Op
from chaos.simulator.plan import CALL_FAULTS, EVENTS, Plan, Step
from chaos.simulator.rules import Judge, Violation
from chaos.simulator.scheduler import MS
from chaos.simulator.workload import Caller
from chaos.simulator.world import Parts, World

_MAX_TURNS = 50_000
_SOUND = Parts()


@dataclass(frozen=True)
class Run:
    plan: Plan
    history: History
    violations: list[Violation]

    def broke(self, rule: str | None = None) -> Violation | None:
        """The first violation, of this rule or of any."""
        return next((each for each in self.violations if rule in (None, each.rule)), None)

    @property
    def digest(self) -> str:
        """Of every call and event with its time, and of how each call of refmem ended."""
        lines = [
            (time, what, detail[1] if what == "call" else op and (op.outcome, op.stored))
            for time, op, what, detail in self.history.lines
        ]
        return hashlib.sha256(repr(lines).encode()).hexdigest()[:16]

    @property
    def reached(self) -> Counter[str]:
        """How often each fault struck, and each event of `Engine.report` was reported."""
        return Counter(
            detail if what == "report" else what
            for _, _, what, detail in self.history.lines
            if what == "report" or what in EVENTS or what in CALL_FAULTS
        )


def simulate(plan: Plan, parts: Parts = _SOUND) -> Run:
    world = World(plan.setup, parts)
    scheduler, history = world.scheduler, world.history
    for step in plan.steps:
        scheduler.start(_take(world, step), after=step.at_ms * MS)
    ended = scheduler.run(_MAX_TURNS)
    scheduler.start(heal(world))
    ended = scheduler.run(_MAX_TURNS) and ended

    judge = Judge(history, plan.setup)
    violations = list(judge.violations())
    for key in {key.scope: key for key in plan.setup.keys}.values():
        audit = Op("audit", "healer", key, scheduler.tick(), world.now(), end=scheduler.tick())
        violations += (Violation(*broken, audit) for broken in unhealed(world, judge, audit))
    if not ended:
        violations.insert(0, Violation("progress", "some call never returned", audit))
    return Run(plan, history, violations)


async def _take(world: World, step: Step) -> None:
    if step.kind in EVENTS:
        await world.befall(step)
        return
    task = world.scheduler.current
    try:
        await getattr(Caller(world, step), step.kind)()
    finally:
        world.actors.pop(task, None)


def shrink(run: Run, rule: str, parts: Parts = _SOUND) -> Run:
    """A run that breaks the same rule, and from whose plan no one thing can be taken."""
    while True:
        tries = (simulate(plan, parts) for plan in _simpler(run.plan))
        smaller = next((each for each in tries if each.broke(rule)), None)
        if smaller is None:
            return run
        run = smaller


def _simpler(plan: Plan) -> Iterator[Plan]:
    steps, size = plan.steps, len(plan.steps) // 2
    while size:
        for start in reversed(range(0, len(steps), size)):
            yield plan._replace(steps=steps[:start] + steps[start + size :])
        size //= 2
    for at, step in enumerate(steps):
        if step.fault:
            yield plan._replace(steps=(*steps[:at], step._replace(fault=""), *steps[at + 1 :]))
    for number in sorted({step.number for step in steps if step.kind in ("turn", "add")}):
        for change in ({"kind": "say"}, {"fact": None}):  # an add and its retries change together
            changed = tuple(s._replace(**change) if s.number == number else s for s in steps)
            if changed != steps:
                yield plan._replace(steps=changed)
    plainest = {"vectors": "none", "long_term": False, "skew_ms": 0, "stubborn_model": False}
    for name, value in {**plainest, "episodes": "kept", "extraction": "rules"}.items():
        if getattr(plan.setup, name) != value:
            yield plan._replace(setup=plan.setup._replace(**{name: value}))  # type: ignore[arg-type]
