"""Facts by rule."""

import re
from collections.abc import Sequence

from refmem.domain.facts.said import Said
from refmem.domain.facts.wording import KEYS, PINNED_KEYS, is_chinese, stated
from refmem.domain.policy import FactPattern
from refmem.domain.records import Fact

_FRAMES = {
    "name": r"(?:[Mm]y name is |我叫)([A-Z]\w+|[一-鿿]{2,3})",
    "membership_tier": r"(?i)(?:I'm a |I am a |我是)(VIP|gold|silver|platinum|金卡)",
    "address": r"(?i)(?:my (?:new )?address is |I live at |moved to |我住在)([^.!?。，]{2,80})",
    "order": r"(?i)(?:order(?: number)?(?: is)? #?|订单号?是?)(\d{4,20})",
}


def facts_by_rule(said: Said, patterns: Sequence[FactPattern] = ()) -> list[Fact]:
    facts = [
        Fact(
            stated(kind, value, is_chinese(said.text)),
            kind if kind in KEYS else None,
            pinned=kind in PINNED_KEYS,
        )
        for kind, frame in _FRAMES.items()
        for value in re.findall(frame, said.text)
    ]
    for own in patterns:
        for match in re.finditer(own.pattern, said.text):
            groups, named = match.groups(""), match.groupdict("")
            key = own.key and own.key.format(*groups, **named)
            facts.append(Fact(own.text.format(*groups, **named), key, own.type, pinned=own.pinned))
    return facts
