"""Measures how the cost of a tool loop's step grows with the length of the loop.

    python -m benchmarks.tool_loop

Two threads are taken to step 100 and to step 1,000 at default settings. They then take further
steps in turn, so that both meet the same load on the machine, and the medians are compared. It
exits with 1 if `context()` costs more than three times as much in the long loop.
"""

import statistics
import sys
import time
from collections.abc import Callable

import refmem
from refmem.domain.messages.formats import Message

SHORT, LONG, SAMPLES, MOST_RATIO = 100, 1000, 15, 3.0

Step = Callable[[str, str], list[Message]]


def chat(id: str, output: str) -> list[Message]:
    call = {"id": id, "type": "function", "function": {"name": "page", "arguments": "{}"}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": id, "content": output},
    ]


def talking(id: str, output: str) -> list[Message]:
    """Each step says something too, which becomes an episode that recall matches."""
    call, result = chat(id, output)
    return [call | {"content": f"I will read page {id} of the catalogue."}, result]


def responses(id: str, output: str) -> list[Message]:
    return [
        {"type": "reasoning", "id": f"rs_{id}", "summary": [], "encrypted_content": "Zm9v" * 200},
        {"type": "function_call", "call_id": id, "name": "page", "arguments": "{}"},
        {"type": "function_call_output", "call_id": id, "output": output},
    ]


def anthropic(id: str, output: str) -> list[Message]:
    thought = {"type": "thinking", "thinking": "The next page.", "signature": "c2ln" * 50}
    call = {"type": "tool_use", "id": id, "name": "page", "input": {}}
    result = {"type": "tool_result", "tool_use_id": id, "content": output}
    return [
        {"role": "assistant", "content": [thought, call]},
        {"role": "user", "content": [result]},
    ]


def milliseconds(step: Step, output: str) -> list[float]:
    """The median `context()` of the short loop and of the long one."""
    with refmem.Memory(background=False) as memory:
        threads = {n: memory.user(f"user {n}").thread("loop") for n in (SHORT, LONG)}
        taken: dict[int, list[float]] = {SHORT: [], LONG: []}
        for steps, thread in threads.items():
            thread.add({"role": "user", "content": "Read every page of the catalogue."})
            thread.add([each for n in range(steps - SAMPLES) for each in step(f"c{n}", output)])
            thread.context()
        for sample in range(SAMPLES):
            for steps, thread in threads.items():
                thread.add(step(f"d{sample}", output))
                start = time.perf_counter()
                thread.context()
                taken[steps].append(1000 * (time.perf_counter() - start))
    return [statistics.median(each) for each in taken.values()]


def main() -> int:
    print(f"{'format':<10} {'result':>12} {f'step {SHORT}':>10} {f'step {LONG}':>10}  ratio")
    ratios = []
    for step in (chat, talking, responses, anthropic):
        for output in ("ok", "a row of the table " * 10, "a row of the table " * 200):
            short, long = milliseconds(step, output)
            ratios.append(long / short)
            figures = f"{len(output):>6} chars {short:>7.2f} ms {long:>7.2f} ms {ratios[-1]:>6.2f}"
            print(f"{step.__name__:<10} {figures}")
    return int(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
