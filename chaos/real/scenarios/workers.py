"""Real `refmem worker` processes, ended in the middle of a job.

The clients do no background work here, and only the workers' model yields facts. So a job that
nobody takes over is a fact that the audit misses.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from chaos.real import servers
from chaos.real.app import LIMITS, App
from chaos.real.history import Mark, marks_in
from chaos.real.load import Load, queue_is_empty
from chaos.real.report import Report
from chaos.real.servers import Server, wait_until
from chaos.real.workloads import visit
from refmem import Memory, Policy

_ROOT = Path(__file__).parents[3]


def worker_crash() -> Report:
    """Two of three workers are killed in the middle of a job, and the third gets SIGTERM in one."""
    with servers.standalone() as server, ExitStack() as stack:
        *victims, last = (stack.enter_context(_worker(server)) for _ in range(3))
        app = App(server.url, Policy(), background=False)
        with Load(app, visit) as load:
            for victim in victims:
                _catch_in_job(server, victim)
                victim.kill()
            in_hand = _catch_in_job(server, last)
            last.terminate()
            _gate(server.folder, last.pid).unlink()
            status = last.wait(30)
            with app.observer() as memory:  # No worker is left who could have done it instead.
                user = memory.user(f"visitor {in_hand.writer}.{in_hand.number // 5}", tenant="shop")
                finished = in_hand in marks_in([record.text for record in user.memories()])
            for _ in range(2):
                stack.enter_context(_worker(server))
        with app.observer() as memory:
            wait_until(lambda: queue_is_empty(memory), "the workers to empty the queue", 60)
            set_aside = memory.failed_jobs()
        report = load.report()
    report.expect(finished, "on SIGTERM, a worker finished the job in hand")
    report.expect(status == 0, f"it exited with status {status}")
    report.expect(not set_aside, f"two new workers emptied the queue; {len(set_aside)} set aside")
    return report


def factory() -> Memory:
    """What each worker is started with."""
    return Memory(os.environ["CHAOS_STORE"], policy=Policy(extraction_llm=_model), limits=LIMITS)


def _model(messages: list[dict[str, Any]]) -> str:
    """Finds one fact in a message. While this worker's gate is shut, it says so and waits."""
    (mark,) = marks_in(json.loads(messages[-1]["content"])["message"])
    gate = _gate(Path(os.environ["CHAOS_FOLDER"]), os.getpid())
    if gate.exists():
        gate.write_text(str(mark))
    while gate.exists():
        time.sleep(0.02)
    return json.dumps({"facts": [{"text": f"Awaits parcel {mark}"}]})


def _gate(folder: Path, pid: int) -> Path:
    return folder / f"gate-{pid}"


def _catch_in_job(server: Server, worker: "subprocess.Popen[bytes]") -> Mark:
    """Returns once the worker is inside a call to the model, with the message that it is about."""
    gate = _gate(server.folder, worker.pid)
    gate.touch()
    wait_until(lambda: marks_in(gate.read_text()), "a worker to take a job")
    return marks_in(gate.read_text())[0]


@contextmanager
def _worker(server: Server) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-m", "refmem", "worker", "--app", f"{__name__}:factory"]
    settings = os.environ | {"CHAOS_STORE": server.url, "CHAOS_FOLDER": str(server.folder)}
    with (
        (server.folder / "workers.log").open("ab") as log,
        subprocess.Popen(command, cwd=_ROOT, env=settings, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()
