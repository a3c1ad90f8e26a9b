"""Memory for LLM agents: windows, rolling summaries and long-term recall, isolated by tenant.

The public interface is the names here, those of `refmem.testing`, `refmem.conformance` and
`refmem.integrations`, and `OpenAIChat` and `OpenAIEmbedder` in `refmem.adapters.openai`.
`refmem.ports` is provisional, and the rest is internal.
"""

from refmem.api.memory import AsyncMemory, Memory
from refmem.api.thread import AsyncThread, Thread
from refmem.api.user import AsyncUser, User
from refmem.domain.context import Context
from refmem.domain.errors import BudgetTooSmall, ConfigError, InvalidInput, RefmemError, Unavailable
from refmem.domain.overflow import is_context_overflow
from refmem.domain.policy import FactPattern, Limits, Policy
from refmem.domain.records import Record
from refmem.services.adding import Receipt
from refmem.services.deletion import Deletion
from refmem.services.recall import Recalled

__all__ = [
    "AsyncMemory",
    "AsyncThread",
    "AsyncUser",
    "BudgetTooSmall",
    "ConfigError",
    "Context",
    "Deletion",
    "FactPattern",
    "InvalidInput",
    "Limits",
    "Memory",
    "Policy",
    "Recalled",
    "Receipt",
    "Record",
    "RefmemError",
    "Thread",
    "Unavailable",
    "User",
    "is_context_overflow",
]
