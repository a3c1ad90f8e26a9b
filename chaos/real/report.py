"""The result of one run of a scenario, and how it is printed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from chaos.real.audit import Findings
from chaos.real.history import Call, History

FROZEN_LIMIT_SECONDS = 1.0
OPEN_LIMIT_SECONDS = 0.010
_NOISE_SECONDS = 0.1  # A hypervisor's pauses, which Linux cannot subtract, stay below this.
_EXAMPLES = 3


class Check(NamedTuple):
    holds: bool
    claim: str
    noisy: bool = False  # whether a busy machine alone can break it


@dataclass
class Report:
    history: History
    findings: Findings
    phases: dict[str, tuple[float, float]]  # from and to, in `time.monotonic`
    checks: list[Check] = field(default_factory=list)

    def expect(self, holds: object, claim: str) -> None:
        self.checks.append(Check(bool(holds), claim))

    def limit(self, what: str, calls: Sequence[Call], seconds: float) -> None:
        """No call may take longer, less the time for which the machine denied it a CPU.

        Time spent computing, sleeping, or waiting for a socket or a lock counts in full.
        """
        if not calls:
            self.expect(False, f"there were calls {what}")
            return
        worst = max(calls, key=lambda call: call.seconds - call.queued_seconds)
        own, wall = worst.seconds - worst.queued_seconds, max(call.seconds for call in calls)
        claim = (
            f"none of {len(calls):,} calls {what} took over {seconds * 1000:,.0f} ms: the worst, "
            f"{worst.name}(), took {own * 1000:,.1f} ms (by the wall clock, {wall * 1000:,.1f} ms)"
        )
        self.checks.append(Check(own <= seconds, claim, noisy=seconds < _NOISE_SECONDS))

    def calls_between(self, start: float, end: float) -> list[Call]:
        """All that were under way at some moment of this span."""
        return [call for call in self.history.calls if call.ended > start and call.started < end]

    @property
    def broke_a_rule(self) -> bool:
        held = all(check.holds for check in self.checks if not check.noisy)
        return any(self.findings) or bool(self.history.complaints) or not held

    @property
    def passed(self) -> bool:
        return not self.broke_a_rule and all(check.holds for check in self.checks)

    def __str__(self) -> str:
        return "\n".join(f"  {line}" for line in (*self._counts(), *self._table(), *self._checks()))

    def _counts(self) -> Iterator[str]:
        writes, deletions = self.history.writes, self.history.deletions
        yield (
            f"acknowledged {sum(each.acknowledged for each in writes):,} writes "
            f"({sum(each.outcome == 'buffered' for each in writes):,} buffered first) "
            f"and {sum(each.acknowledged for each in deletions):,} deletions"
        )
        yield "   ".join(
            f"{name} {len(lines):,}" for name, lines in self.findings._asdict().items()
        )

    def _table(self) -> Iterator[str]:
        yield "          calls/s  degraded    p50 ms    p95 ms  worst ms"
        for phase, (start, end) in self.phases.items():
            if calls := [call for call in self.history.calls if start <= call.ended < end]:
                times = sorted(call.seconds * 1000 for call in calls)
                ranks = (math.ceil(share * len(times)) - 1 for share in (0.5, 0.95, 1))
                degraded = sum(bool(call.trouble) for call in calls)
                latencies = "".join(f"{times[rank]:10,.1f}" for rank in ranks)
                yield f"{phase:7}{len(calls) / (end - start):10,.0f}{degraded:10,}{latencies}"

    def _checks(self) -> Iterator[str]:
        for check in self.checks:
            yield f"{'ok  ' if check.holds else 'FAIL'} {check.claim}"
        for name, lines in (*self.findings._asdict().items(), ("seen", self.history.complaints)):
            yield from (f"FAIL {name}: {line}" for line in lines[:_EXAMPLES])
            if len(lines) > _EXAMPLES:
                yield f"     and {len(lines) - _EXAMPLES:,} more"
