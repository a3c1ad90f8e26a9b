"""Talk to a model that remembers you, and see what is recalled for each turn.

  refmem chat --model gpt-4o-mini --store memory.db --user alice
  refmem chat --model llama3 --base-url http://localhost:11434/v1 --store memory.db --user alice

It speaks to any OpenAI-compatible endpoint, with the key in OPENAI_API_KEY. A line is a message.
/new starts another thread, and /quit or Ctrl-D leaves.
"""

import argparse
import importlib
import sys
import uuid
from collections.abc import Iterator
from datetime import datetime, timezone

from refmem import Context, Thread
from refmem.api.drivers import step
from refmem.cli import options
from refmem.cli.output import counted, paragraphs, print_json, printable, warn
from refmem.cli.records import record_json, shortened
from refmem.domain.errors import ConfigError, RefmemError, missing_extra
from refmem.ports import Llm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    options.add_store_options(parser)
    options.add_user_options(parser)
    flag("--model", help="default: the llm in the settings")
    flag("--base-url", metavar="URL", help="default: $OPENAI_BASE_URL, or OpenAI")
    flag("--thread", metavar="ID", help="go on with this thread (default: a new one)")
    flag("--system", metavar="TEXT", default="You are a helpful assistant.", help="instructions")
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    model, failed = _model(args), False
    with options.open_memory(args, create=True, background=True) as memory:
        user = memory.user(args.user, tenant=args.tenant)
        thread = user.thread(_new_id() if args.thread is None else args.thread)
        _note(f"Thread {printable(thread.id)}. /new starts another, /quit leaves.")
        for line in _lines():
            if line == "/quit":
                break
            try:
                if line == "/new":
                    thread = user.thread(_new_id())
                    memory.flush()
                    _note(f"Thread {thread.id}.")
                elif line:
                    _turn(thread, line, model, args)
            except RefmemError as error:  # one failed turn should not end the conversation
                warn(str(error))
                failed = True
    return int(failed)


def _turn(thread: Thread, line: str, model: Llm, args: argparse.Namespace) -> None:
    thread.add({"role": "user", "content": line})
    context = thread.context(system=args.system)
    if not args.json:
        _show(context)
    reply = step(model.complete(context.messages))
    thread.add({"role": "assistant", "content": reply})
    if args.json:
        shown = {name: getattr(context, name) for name in ("tokens", "summary", "degraded")}
        memories = list(map(record_json, context.memories))
        print_json({"thread": thread.id, "reply": reply, "memories": memories, **shown})
    else:
        print(f"model> {paragraphs(reply, ' ' * 7)}")
    sys.stdout.flush()


def _show(context: Context) -> None:
    for record in context.memories:
        print(f"  {'pinned' if record.pinned else 'recalled':9}{shortened(record.text, 100)}")
    parts = [counted(context.tokens, "token"), counted(len(context.turns), "message")]
    parts += ["a summary"] if context.summary else []
    parts += [f"{context.omitted} left out"] if context.omitted else []
    parts += [f"{part} unavailable" for part in context.degraded]
    print(f"  {'sent':9}{', '.join(parts)}", flush=True)


def _model(args: argparse.Namespace) -> Llm:
    name = (args.model or options.settings(args).get("llm") or "").removeprefix("openai:")
    if not name:
        raise ConfigError("no model is named. Pass --model, or set llm in the settings.")
    try:
        adapter = importlib.import_module("refmem.adapters.models.openai")
    except ImportError:
        raise missing_extra("openai", "refmem chat") from None
    model: Llm = adapter.OpenAIChat(name, base_url=args.base_url, timeout=120.0)
    return model


def _lines() -> Iterator[str]:
    while True:
        _note("you> ", end="")
        if not (line := sys.stdin.readline()):
            return
        yield line.strip()


def _note(text: str, end: str = "\n") -> None:
    if sys.stdin.isatty():
        print(text, end=end, file=sys.stderr, flush=True)


def _new_id() -> str:
    return f"chat-{datetime.now(timezone.utc):%Y%m%d-%H%M}-{uuid.uuid4().hex[:6]}"
