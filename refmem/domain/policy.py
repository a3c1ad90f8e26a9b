"""Settings: `Policy` for one user's memory, `Limits` for the process that serves them all."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from refmem.domain.errors import ConfigError
from refmem.domain.secrets import Redact, is_redact
from refmem.domain.secrets.kinds import NAMES

DAY_SECONDS = 86_400.0
MIB = 1024 * 1024


class Default(int):
    """A number that the application did not set, even if it equals one that it might have."""


@dataclass(frozen=True)
class FactPattern:
    """A rule of your own for drawing a fact from what a user says.

    `FactPattern(r"my shoe size is (\\d+)", "Shoe size: {0}", key="shoe_size")`

    `text` and `key` are format strings over the groups of `pattern`, by position or by name.
    """

    pattern: str
    text: str
    key: str | None = None
    type: str = "fact"
    pinned: bool = False

    def __post_init__(self) -> None:
        try:
            compiled = re.compile(self.pattern)
            for template in (self.text, self.key or ""):
                template.format(*[""] * compiled.groups, **dict.fromkeys(compiled.groupindex, ""))
        except (re.error, TypeError, AttributeError, LookupError, ValueError) as error:
            raise ConfigError(
                f"FactPattern {self.pattern!r} needs a regular expression, and a text and key "
                f"that name only its groups: {error!r}"
            ) from None


@dataclass(frozen=True)
class Policy:
    """What to keep, and what to show the model. docs/configuration.md explains each field."""

    max_tokens: int = 3000
    max_messages: int | None = None
    summarize_at: float | None = 0.8
    long_term: bool = True
    top_k: int = Default(30)
    ttl: float | Literal["auto"] | None = "auto"
    on_outage: Literal["degrade", "fail"] = "degrade"
    memories_at: Literal["system", "turn"] = "system"
    episodes: bool = True
    retention: Mapping[str, float] = field(default_factory=dict)  # seconds, by record type
    decay_floor: float = 0.9
    decay_scale: Mapping[str, float] = field(default_factory=dict)  # seconds, by record type
    similarity_threshold: float | None = None  # None: the embedder's own
    fact_patterns: Sequence[FactPattern] = ()
    summary_prompt: str | None = None
    extraction_prompt: str | None = None
    extraction_llm: Any = None  # as `Memory(llm=…)`, or "rules"; None: the memory's own
    max_log_messages: int = 10_000
    max_episodes: int = 20_000
    max_facts: int = 20_000
    max_events: int = 1000
    redact: Redact = "all"
    redact_log: bool = False
    daily_model_tokens: int | None = None  # for the whole tenant, from midnight UTC

    def __post_init__(self) -> None:
        for name, (holds, wanted) in _POLICY_RULES.items():
            if not holds(getattr(self, name)):
                raise ConfigError(f"Policy.{name} must be {wanted}, not {getattr(self, name)!r}")


@dataclass(frozen=True)
class Limits:
    """What one process may hold and how long it waits. docs/configuration.md has the details."""

    cache_bytes: int = 256 * MIB  # cached threads and records
    buffer_bytes: int = 32 * MIB  # messages waiting out an outage
    replay_bytes: int = 64 * MIB  # acknowledged writes kept in case of a failover
    replay_seconds: float = 60.0
    stale_seconds: float = 300.0  # the oldest copy that is served in an outage
    lease_seconds: float = 60.0  # after which a silent worker's job goes to another
    close_seconds: float = 10.0
    concurrency: int = 8  # jobs that a worker runs at once

    def __post_init__(self) -> None:
        if not is_count(self.concurrency):
            raise ConfigError(
                f"Limits.concurrency must be a whole number from 1 up, not {self.concurrency!r}"
            )
        for name in (each.name for each in fields(self)):
            if not (is_number(value := getattr(self, name)) and value >= 0):
                raise ConfigError(f"Limits.{name} must be a number from 0 up, not {value!r}")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and type(value) is not bool and abs(value) < 1e300


def is_count(value: Any, least: int = 1) -> bool:
    return isinstance(value, int) and type(value) is not bool and value >= least


def _positive(value: Any) -> bool:
    return is_number(value) and value > 0


_Rule = tuple[Callable[[Any], bool], str]
_COUNT: _Rule = (is_count, "a whole number from 1 up")
_SWITCH: _Rule = (lambda v: isinstance(v, bool), "True or False")
_PROMPT: _Rule = (lambda v: v is None or isinstance(v, str), "text or None")
_SECONDS_BY_TYPE: _Rule = (
    lambda v: isinstance(v, Mapping) and all(map(_positive, v.values())),
    "a mapping from record type to seconds",
)
_POLICY_RULES: dict[str, _Rule] = {
    "max_tokens": _COUNT,
    "max_messages": (lambda v: v is None or is_count(v), "a whole number from 1 up, or None"),
    "summarize_at": (lambda v: v is None or (_positive(v) and v <= 1), "in (0, 1], or None"),
    "long_term": _SWITCH,
    "top_k": (lambda v: is_count(v, 0), "a whole number from 0 up"),
    "ttl": (lambda v: v in (None, "auto") or _positive(v), 'seconds, None or "auto"'),
    "on_outage": (lambda v: v in ("degrade", "fail"), '"degrade" or "fail"'),
    "memories_at": (lambda v: v in ("system", "turn"), '"system" or "turn"'),
    "episodes": _SWITCH,
    "retention": _SECONDS_BY_TYPE,
    "decay_floor": (lambda v: is_number(v) and 0 <= v <= 1, "in [0, 1]"),
    "decay_scale": _SECONDS_BY_TYPE,
    "similarity_threshold": (
        lambda v: v is None or (is_number(v) and -1 <= v <= 1),
        "in [-1, 1], or None",
    ),
    "fact_patterns": (
        lambda v: isinstance(v, list | tuple) and all(isinstance(p, FactPattern) for p in v),
        "a list of FactPattern",
    ),
    "summary_prompt": _PROMPT,
    "extraction_prompt": _PROMPT,
    "max_log_messages": _COUNT,
    "max_episodes": _COUNT,
    "max_facts": _COUNT,
    "max_events": _COUNT,
    "redact": (
        is_redact,
        f'"all", a kind of secret ({", ".join(NAMES)}), a function, or a list of these',
    ),
    "redact_log": _SWITCH,
    "daily_model_tokens": (
        lambda v: v is None or is_count(v, 0),
        "a whole number from 0 up, or None",
    ),
}
