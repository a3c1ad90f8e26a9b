"""The vector index goes down, and later loses its data (O4, E3).

With the store down, `recall` answers from the index's own copy of the facts. That lets the audit
see the index through the public interface, and hold it to the same history as the store.
"""

import asyncio
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from chaos.real import servers
from chaos.real.app import EMBEDDER, App
from chaos.real.audit import audit
from chaos.real.client import Client
from chaos.real.history import Change, Mark, Owner, Place, marks_in
from chaos.real.load import Load
from chaos.real.report import Report
from chaos.real.servers import HOST, Server, wait_until
from chaos.real.workloads import turn
from refmem import Memory, Record

_ALICE = Owner("shop", "alice")


class MilvusLite:
    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, servers.free_port()
        self.url = f"milvus://{HOST}:{self.port}?timeout=10"

    def start(self) -> None:
        command = [sys.executable, "-m", "milvus_lite", "server", "--data-dir", str(self.folder)]
        command += ["--host", HOST, "--port", str(self.port)]
        command += ["--max-workers", "1"]  # Lite loses writes when calls overlap
        with self.folder.with_suffix(".log").open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(self._listens, "Milvus Lite to start", 60)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _listens(self) -> bool:
        if self._process.poll() is not None:
            raise RuntimeError(self.folder.with_suffix(".log").read_text())
        with suppress(OSError), socket.create_connection((HOST, self.port)):
            return True
        return False


def milvus() -> Report:
    """Milvus is killed and comes back. Then it loses its data, and is rebuilt from the store."""
    with servers.standalone() as server:
        index = MilvusLite(server.folder / "milvus")
        try:
            index.start()
            return _outage_and_loss(server, index)
        finally:
            index.kill()


def _outage_and_loss(server: Server, index: MilvusLite) -> Report:
    app = App(server.url, vectors=index.url)
    with app.observer() as memory:
        alice, secret = memory.user(_ALICE.user, tenant=_ALICE.tenant), Mark(_ALICE.tag, 9, 1)
        alice.remember(f"Collects parcel {secret}")
        memory.flush()
        with Load(app, _collect_parcels, measured_rounds=8) as load:
            index.kill()
            recalled, erased = alice.recall("parcel"), alice.erase()
            load.wait_rounds(5)
            index.start()
        facts = Change({Place(_ALICE, "facts"): [secret]})
        load.history.writes.append(facts)
        load.history.deletions.append(facts)
        report = load.report()
        pending = alice.pending_deletions()
    report.expect(
        marks_in(recalled) and recalled.degraded == ("vectors",),
        f"without Milvus, recall fell back to keywords and said degraded={recalled.degraded}",
    )
    report.expect(not erased.complete and not pending, "erase was incomplete until Milvus was back")
    _audit_index(server, load, report, "after the restart")

    index.kill()
    shutil.rmtree(index.folder)
    index.start()
    Memory.reindex(server.url, embedder=EMBEDDER, vectors=index.url)
    _audit_index(server, load, report, "after losing its data and a reindex")
    return report


async def _collect_parcels(client: Client) -> None:
    """Few users and a slow pace, because Milvus Lite is Python and shares the clients' cores."""
    owner = Owner("shop", f"regular {client.number}")
    user, mark = client.user(owner), client.mark(owner)
    if isinstance(record := await client.remember(owner, mark), Record):
        client.stock.append((mark, record.id))
    await client.read(owner, user.recall, "parcel")
    if client.round % 6 == 0:
        await turn(client, Place(owner, "thread", "desk"))
    if len(client.stock) > 2 and client.round % 2:
        mark, id = client.stock.pop(0)
        await client.delete({Place(owner, "facts"): [mark]}, user.forget, id)
    await asyncio.sleep(0.2)


def _audit_index(server: Server, load: Load, report: Report, when: str) -> None:
    with load.app.observer() as memory:
        server.client.save()
        server.kill()
        answers = {
            place: memory.user(place.owner.user, tenant=place.owner.tenant).recall("parcel", k=1000)
            for place in load.found
            if place.kind == "facts"
        }
        server.start()
    copies = {place: marks_in([each.text for each in found]) for place, found in answers.items()}
    findings = audit(load.history, {**load.found, **copies})
    for ours, theirs in zip(report.findings, findings, strict=True):
        ours.extend([f"in the index, {line}" for line in theirs if line not in ours])
    report.expect(
        not any(findings) and all(found.degraded == ("store",) for found in answers.values()),
        f"{when}, with Redis down, the index served the {sum(map(len, copies.values())):,} facts "
        "that were due and no deleted one",
    )
