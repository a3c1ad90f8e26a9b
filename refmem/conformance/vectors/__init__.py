"""Test vectors for the pure rules, as JSON files that any language can read."""

import json
from importlib import resources
from typing import Any


def load(name: str) -> list[dict[str, Any]]:
    """The cases of one file. Its "about" says what their fields mean."""
    text = resources.files(__name__).joinpath(f"{name}.json").read_text(encoding="utf-8")
    return list(json.loads(text)["cases"])
