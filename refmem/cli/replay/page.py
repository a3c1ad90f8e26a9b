"""The page of `refmem replay --html`: one file that needs no network.

Conversations travel as JSON with no "<" in it, and the script sets them only as text. In case
either rule were ever broken, the page's policy lets nothing load or run but its own script.
"""

import base64
import hashlib
import json
from importlib import resources
from string import Template
from typing import Any

from refmem.cli.replay.player import Replayed
from refmem.domain.messages.formats import Message, role_of
from refmem.domain.messages.words import message_in_words


def page(title: str, system: str | None, report: dict[str, Any], played: list[Replayed]) -> str:
    logs = [list(map(_row, each.conversation.messages)) for each in played]
    shown = {"title": title, "system": system, "logs": logs, **report}
    data = json.dumps(shown, separators=(",", ":")).replace("<", "\\u003c")
    style, script = _asset("css"), _asset("js")
    return Template(_asset("html")).substitute(
        data=data, style=style, script=script, style_hash=_hash(style), script_hash=_hash(script)
    )


def _row(message: Message) -> tuple[str, str]:
    """Who wrote it, and its words."""
    role = role_of(message)
    who = role if role in ("user", "assistant", "tool") else message.get("role") or message["type"]
    return who, message_in_words(message)


def _asset(suffix: str) -> str:
    return (resources.files(__package__) / f"page.{suffix}").read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
