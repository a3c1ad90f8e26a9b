"""How often keyword recall puts a question's answer in its top five, in each of several languages.

The file is JSON, plain or gzipped: a list with one object for each language. Each has `language`,
`threads` (lists of messages' texts) and `questions`, each of which is its text, the index of the
thread that answers it, and the seq of the message there.
"""

import argparse
import gzip
import json
from typing import Any

import refmem

K = 5


def share_found(language: dict[str, Any]) -> float:
    with refmem.Memory(background=False) as memory:
        user = memory.user("reader")
        for number, texts in enumerate(language["threads"]):
            user.thread(str(number)).add([{"role": "user", "content": text} for text in texts])
        found = sum(
            any(
                (r.source_thread, r.source_seq) == (str(thread), seq)
                for r in user.recall(text, k=K)
            )
            for text, thread, seq in language["questions"]
        )
    return float(found / len(language["questions"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    path = parser.parse_args().file
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        for language in json.load(file):
            print(f"{language['language']:4}{100 * share_found(language):6.1f}", flush=True)


if __name__ == "__main__":
    main()
