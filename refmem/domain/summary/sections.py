"""A summary as text: five sections of one-line items, and what gives way at the cap (S2).

The text is all that is stored, so it must read back into the same items at the next fold. Items
are kept oldest first. An identifier is listed only if no other item shows it. At the cap the oldest
of each kind go first, and the kinds give way in this order: identifiers seen only in tool output,
older notes, the user's identifiers, the profile, and last of all the user's name and tier.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import zip_longest

from refmem.domain.extraction.wording import key_of
from refmem.domain.identifiers import find_identifiers, identifiers
from refmem.domain.replies import one_line

# In English, then in Chinese.
HEADINGS = {
    "entities": ("Entities", "实体"),
    "user_profile": ("User profile", "用户画像"),
    "current_task": ("Current task", "当前任务"),
    "decisions": ("Decisions", "已做决定"),
    "pending_actions": ("Pending actions", "待办事项"),
}
_SPELLINGS = {
    "entities": "(?:key )?entities|(?:关键)?实体",
    "user_profile": "(?:user[ _]?)?profile|用户(?:画像|信息|资料|档案)",
    "current_task": "(?:current[ _]?)?tasks?|(?:当前)?任务",
    "decisions": "(?:key )?decisions(?: made)?|(?:已做出?的?|关键)?决[定策]",
    "pending_actions": "pending(?:[ _]?actions)?|待办(?:事项)?",
}
_HEADING = "|".join(f"(?P<{section}>{names})" for section, names in _SPELLINGS.items())
_SEEN_BY = {
    "assistant": ("From the assistant: ", "助手提到："),
    "tool": ("From tools: ", "工具返回："),
}
_HEADED = re.compile(r"^[-#*\d.、 【]*([^:：*】]*)[:：*】 ]*(.*)")
_BULLET = re.compile(r"(?:[-*•]|\d\d?[.)]) ")
_NOTES = ("current_task", "pending_actions", "decisions", "entities")
_FRESH_IDENTIFIERS = 8  # so many of the newest outrank any note
_MAX_ITEMS = 2000  # of one kind: more than any cap holds, and it bounds the work

_Item = tuple[str, str]  # a section and its text, or a speaker and an identifier


@dataclass
class Notes:
    """A summary, taken apart."""

    sections: dict[str, list[str]] = field(default_factory=lambda: {s: [] for s in HEADINGS})
    # By who first gave them ("user", "assistant" or "tool"): each identifier, and how it is shown.
    seen: dict[str, dict[str, str]] = field(
        default_factory=lambda: {"user": {}, "assistant": {}, "tool": {}}
    )

    def notice(self, speaker: str, text: str) -> None:
        """Note the text's identifiers as the newest. The user's keep the noun that names them."""
        for match in find_identifiers(text):
            known = self.seen[speaker].pop(match[0], match[0])
            noun = _noun_before(match) if speaker == "user" else ""
            self.seen[speaker][match[0]] = f"{noun} {match[0]}" if noun else known


def _noun_before(match: re.Match[str]) -> str:
    noun = re.search(
        r"(?i)(\b(?:order|booking|reservation|confirmation|ticket|tracking|invoice|case|flight|user"
        r"|account|phone|card|coupon|zip)(?: id| code| number)?"
        r"|订单|预订|快递|运单|电话|手机|航班|工单)"
        r"(?: is|号码?|是|为|[ :#*]){0,5}$",
        match.string[max(0, match.start() - 32) : match.start()],
    )
    return noun[1].lower() if noun else ""


def section_named(name: str) -> str | None:
    match = re.fullmatch(_HEADING, name, re.IGNORECASE)
    return match.lastgroup if match else None


def read(text: str) -> Notes:
    """Our own layout or a model's. Text under no heading describes the current task."""
    notes, section = Notes(), "current_task"
    for raw in text.splitlines():
        line = one_line(raw)
        heading, rest = _HEADED.findall(line)[0]
        if not (raw.startswith("- ") and rest) and (named := section_named(heading.strip())):
            section, line = named, rest
        if bullet := _BULLET.match(line):
            line = line[bullet.end() :]
        speaker = next((who for who, labels in _SEEN_BY.items() if line.startswith(labels)), None)
        if speaker and section == "entities":
            listed = re.split("[:：]", line, maxsplit=1)[1].replace(",", " ").split()
            notes.seen[speaker].update(zip(listed, listed, strict=True))
        elif re.search(r"\w", line) and not re.fullmatch(r"```\w*", line):
            notes.sections[section].append(line)
    return notes


def write(notes: Notes, chinese: bool, cap_tokens: int, count: Callable[[str], int]) -> str:
    """As much of the notes as fits."""
    ranked = _by_worth(notes)
    shows = {text: identifiers(text) for kind, text in ranked if kind in HEADINGS}
    fitting, low, high = "", 0, len(ranked)
    while low < high:
        middle = high if high == len(ranked) else (low + high + 1) // 2  # most often all of it fits
        text = _rendered(notes, set(ranked[:middle]), shows, chinese)
        if count(text) <= cap_tokens:
            fitting, low = text, middle
        else:
            high = middle - 1
    return fitting


def _by_worth(notes: Notes) -> list[_Item]:
    def newest_first(kind: str, items: Iterable[str]) -> list[_Item]:
        return [(kind, item) for item in reversed(list(items)[-_MAX_ITEMS:])]

    profile = newest_first("user_profile", notes.sections["user_profile"])
    who = [item for item in profile if key_of(item[1]) in ("name", "surname", "membership_tier")]
    user, assistant, tool = (newest_first(*seen) for seen in notes.seen.items())
    rounds = zip_longest(*(newest_first(section, notes.sections[section]) for section in _NOTES))
    latest, *older = [[item for item in each if item] for each in rounds] or [[]]
    ranked = [
        *who,
        *user[:_FRESH_IDENTIFIERS],
        *(item for item in profile if key_of(item[1])),
        *latest,
        *profile[:_FRESH_IDENTIFIERS],
        *user,
        *profile,
        *assistant[:_FRESH_IDENTIFIERS],
        *(item for each in older for item in each),
        *assistant,
        *tool,
    ]
    return list(dict.fromkeys(ranked))


def _rendered(notes: Notes, kept: set[_Item], shows: dict[str, list[str]], chinese: bool) -> str:
    sections = {
        section: [item for item in dict.fromkeys(items) if (section, item) in kept]
        for section, items in notes.sections.items()
    }
    shown = {each for items in sections.values() for item in items for each in shows[item]}
    for speaker, seen in notes.seen.items():
        missing = [text for id, text in seen.items() if (speaker, id) in kept and id not in shown]
        shown.update(seen)
        if missing and speaker in _SEEN_BY:
            missing = [_SEEN_BY[speaker][chinese] + ", ".join(missing)]
        sections["entities"] += missing
    return "\n".join(
        "\n- ".join([f"{HEADINGS[section][chinese]}:", *items])
        for section, items in sections.items()
        if items
    )
