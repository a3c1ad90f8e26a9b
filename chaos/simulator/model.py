"""A language model that is always right, so that whatever goes wrong is refmem's doing.

Its summary lists the words that it was shown, which makes a summary checkable against the log.
"""

import json
import re
from typing import Any

from chaos.simulator.history import words_in
from refmem.domain.errors import Unavailable
from refmem.domain.policy import FactPattern
from refmem.domain.summary.folding import SUMMARY_SCHEMA

FACT = FactPattern(r"(?P<key>drink|seat)=(?P<value>\w+)", "{key}: {value}", key="{key}")
NONSENSE = ("", "NONE", '{"entities": [', "I'm sorry, but I cannot help with that.")


class Model:
    down = False

    def cut(self) -> None:
        self.down = True

    def restore(self) -> None:
        self.down = False

    async def complete(
        self, messages: list[dict[str, Any]], schema: dict[str, Any] | None = None
    ) -> str:
        if self.down:
            raise Unavailable("the model is down")
        shown = messages[-1]["content"].replace("\\n", " ")
        if schema is SUMMARY_SCHEMA:
            return json.dumps({"decisions": [" ".join(words_in(shown))]})
        found = re.findall(FACT.pattern, shown)
        return json.dumps({"facts": [{"text": f"{k}: {value}", "key": k} for k, value in found]})
