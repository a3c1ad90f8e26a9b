"""A Markdown page as the steps that it asks a reader to take, its links and its anchors."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from markdown_it import MarkdownIt

_DIRECTIVE = re.compile(r"<!--\s*(setup|file|run|output)\b:?(.*?)-->", re.DOTALL)
_HTML_LINK = re.compile(r"""\b(?:href|src|srcset)=["']([^"']+)""")
_HTML_ANCHOR = re.compile(r"""\b(?:id|name)=["']([^"']+)""")


@dataclass(frozen=True)
class Step:
    kind: str  # "python", "fragment", "file" or "command"
    line: int
    text: str
    shown: str | None = None  # the output that the page shows for it
    must_print: bool = False  # otherwise `shown` counts only if something is printed
    name: str = ""  # of a file
    status: int = 0  # of a command


class Page:
    def __init__(self, text):
        self._tokens = MarkdownIt().enable("table").parse(text)

    def steps(self):
        steps, directive, argument, awaits_output = [], "", "", False
        for before, token in zip([None, *self._tokens], self._tokens, strict=False):
            if token.type == "html_block" and (found := _DIRECTIVE.match(token.content.strip())):
                directive, argument = found[1], found[2]
                if directive == "setup":
                    steps.append(Step("python", token.map[0] + 1, argument))
                continue
            if token.type == "fence":
                language, line = token.info.strip(), token.map[0] + 2
                if directive == "output" or (language == "text" and awaits_output):
                    adjacent = directive == "output" or before.type == "fence"
                    steps[-1] = replace(steps[-1], shown=token.content, must_print=adjacent)
                elif directive == "file":
                    steps.append(Step("file", line, token.content, name=argument.strip()))
                elif directive == "run":
                    steps += _commands(token.content, line, status=int(argument.strip() or 0))
                elif language in ("python", "py"):
                    kind = "python" if language == "python" else "fragment"
                    steps.append(Step(kind, line, token.content))
                awaits_output = language == "python" and directive != "file"
            elif token.type == "heading_open":
                awaits_output = False
            directive = ""
        return steps

    def links(self):
        for token in self._every_token():
            if token.type in ("link_open", "image"):
                yield token.attrs.get("href") or token.attrs.get("src", "")
            elif token.type in ("html_block", "html_inline"):
                yield from _HTML_LINK.findall(token.content)

    def anchors(self):
        """As GitHub makes them: lower case, no punctuation, and a number for a repeat."""
        seen = Counter()
        for before, token in zip(self._tokens, self._tokens[1:], strict=False):
            if before.type == "heading_open":
                parts = [c.content for c in token.children if c.type in ("text", "code_inline")]
                slug = re.sub(r"[^\w\- ]", "", "".join(parts).lower()).replace(" ", "-")
                yield f"{slug}-{seen[slug]}" if seen[slug] else slug
                seen[slug] += 1
        for token in self._every_token():
            if token.type in ("html_block", "html_inline"):
                yield from _HTML_ANCHOR.findall(token.content)

    def _every_token(self):
        return [each for token in self._tokens for each in (token, *(token.children or ()))]


def _commands(session, line, status):
    """Each `$ command` of a terminal session, with what follows it. The last has `status`."""
    steps = []
    for found in re.finditer(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
        at = line + session.count("\n", 0, found.start())
        shown = found[2] if found[2].strip() else None
        steps.append(Step("command", at, found[1].replace("\\\n", ""), shown, must_print=True))
    if not steps:
        raise ValueError(f"line {line}: a block marked `run` needs a line that starts with `$ `")
    return [*steps[:-1], replace(steps[-1], status=status)]
