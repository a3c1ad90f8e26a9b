"""The real services on the fakes, with one seed choosing everything that happens to them.

A seed becomes a `plan`. The `world` runs it, its processes reaching the servers through a `network`
that the `scheduler` drives. What callers saw is the `history`, which the `rules` judge.
"""

from chaos.simulator.plan import SCENARIOS, Plan, plan_for
from chaos.simulator.run import Run, shrink, simulate
from chaos.simulator.timeline import timeline

__all__ = ["SCENARIOS", "Plan", "Run", "plan_for", "shrink", "simulate", "timeline"]
