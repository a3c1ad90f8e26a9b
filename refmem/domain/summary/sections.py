"""A summary as text: five sections of one-line items, and what gives way at the cap (S2).

The text is all that is stored, so it must read back into the same items at the next fold. Items
are kept oldest first. An identifier or another value is listed only if no other item shows it.

At the cap the oldest of each kind go first. The user's name and tier outlast all else, and then
come the user's newest identifiers and the rest of the profile. The other kinds share what room is
left, so that a long tool result cannot crowd out the notes, nor a talkative user the tools' values.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate, zip_longest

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
    "user": ("From the user: ", "用户提到："),
    "assistant": ("From the assistant: ", "助手提到："),
    "tool": ("From tools: ", "工具返回："),
}
_HEADED = re.compile(r"^[-#*\d.、 【]*([^:：*】]*)[:：*】 ]*(.*)")
_BULLET = re.compile(r"(?:[-*•]|\d\d?[.)]) ")
_WORD = r"[$€£¥]?[a-z0-9_]+(?:[-./:@][a-z0-9_]+)*|\w"
_NOTES = ("current_task", "pending_actions", "decisions", "entities")
_FRESH_IDENTIFIERS = 8  # so many of the newest outrank any note
_MAX_ITEMS = 2000  # of one kind: more than any cap holds, and it bounds the work
_SHARES = {"identifiers": 4, "user": 4, "assistant": 2, "tool": 2, "notes": 4}  # of the room

_Item = tuple[str, str]  # a section and its text, or a key of `Notes.seen` and a value


@dataclass
class Notes:
    """A summary, taken apart."""

    sections: dict[str, list[str]] = field(default_factory=lambda: {s: [] for s in HEADINGS})
    # Each value and how it is shown, by who gave it. The user's identifiers stand apart.
    seen: dict[str, dict[str, str]] = field(
        default_factory=lambda: {"identifiers": {}, "user": {}, "assistant": {}, "tool": {}}
    )

    def notice(self, speaker: str, text: str) -> None:
        """Note the text's identifiers as the newest. The user's keep the noun that names them."""
        if speaker != "user":
            self.keep(speaker, identifiers(text))
            return
        seen = self.seen["identifiers"]
        for match in find_identifiers(text):
            known, noun = seen.pop(match[0], match[0]), _noun_before(match)
            seen[match[0]] = f"{noun} {match[0]}" if noun else known

    def keep(self, speaker: str, values: Iterable[str]) -> None:
        """Note these values as the newest."""
        seen = self.seen[speaker]
        for value in values:
            seen[value] = seen.pop(value, value)

    def keep_answer(self, topic: str, answer: str) -> None:
        """Note a short answer of the user's, with what it answers: "people: 14"."""
        self.seen["user"].pop(answer, None)
        self.seen["user"][answer] = f"{topic}: {answer}" if topic else answer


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
            listed = re.split("[:：] ?", line, maxsplit=1)[1].split(", ")
            notes.seen[speaker].update((each.split(": ")[-1], each) for each in listed if each)
        elif re.search(r"\w", line) and not re.fullmatch(r"```\w*", line):
            notes.sections[section].append(line)
    return notes


def write(notes: Notes, chinese: bool, cap_tokens: int, count: Callable[[str], int]) -> str:
    """As much of the notes as fits."""
    ranked = _by_worth(notes)[:cap_tokens]  # each item takes a token at least

    def too_long(items: list[_Item]) -> bool:
        return count(_rendered(notes, set(items), chinese)) > cap_tokens

    if too_long(ranked):
        fitting = bisect_left(range(len(ranked)), True, key=lambda n: too_long(ranked[: n + 1]))
        # A long note that does not fit may leave room for a few values.
        kept, passed_over = ranked[:fitting], {ranked[fitting][0]}
        for item in ranked[fitting + 1 :]:
            if item[0] in passed_over or too_long([*kept, item]):
                passed_over.add(item[0])
            else:
                kept.append(item)
        ranked = kept
    return _rendered(notes, set(ranked), chinese)


def _by_worth(notes: Notes) -> list[_Item]:
    def newest_first(kind: str, items: Iterable[str]) -> list[_Item]:
        return [(kind, item) for item in reversed(list(items)[-_MAX_ITEMS:])]

    profile = newest_first("user_profile", notes.sections["user_profile"])
    who = [item for item in profile if key_of(item[1]) in ("name", "surname", "membership_tier")]
    queues = {kind: newest_first(kind, seen) for kind, seen in notes.seen.items()}
    rounds = zip_longest(*(newest_first(section, notes.sections[section]) for section in _NOTES))
    queues["notes"] = [item for each in rounds for item in each if item]
    ranked = [
        *who,
        *queues["identifiers"][:_FRESH_IDENTIFIERS],
        *(item for item in profile if key_of(item[1])),
        *profile[:_FRESH_IDENTIFIERS],
        *_shared_out(queues),
        *profile,
    ]
    return list(dict.fromkeys(ranked))


def _shared_out(queues: dict[str, list[_Item]]) -> list[_Item]:
    """The queues merged, so that wherever the list is cut each has had its share of the bytes."""
    due = [
        (used / _SHARES[kind], item)
        for kind, queue in queues.items()
        for used, item in zip(accumulate(len(t.encode()) + 2 for _, t in queue), queue, strict=True)
    ]
    return [item for _, item in sorted(due)]


def _rendered(notes: Notes, kept: set[_Item], chinese: bool) -> str:
    sections = {
        section: [item for item in dict.fromkeys(items) if (section, item) in kept]
        for section, items in notes.sections.items()
    }
    shown = _spaced(" ".join(item for items in sections.values() for item in items))
    for kind, seen in notes.seen.items():
        missing: list[str] = []
        for value, text in reversed(seen.items()):
            if (kind, value) in kept and _spaced(value) not in shown:
                missing.insert(0, text)
                shown += _spaced(text)
        if missing and kind in _SEEN_BY:
            missing = [_SEEN_BY[kind][chinese] + ", ".join(missing)]
        sections["entities"] += missing
    return "\n".join(
        "\n- ".join([f"{HEADINGS[section][chinese]}:", *items])
        for section, items in sections.items()
        if items
    )


def _spaced(text: str) -> str:
    """The words with a space on each side, so that "12" is not found in "2012"."""
    return f" {' '.join(re.findall(_WORD, text.lower()))} "
