import json
import subprocess
import sys

import pytest

# In a process of its own, because a meter provider can be set only once.
APPLICATION = """
from opentelemetry import metrics
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
import refmem, refmem.testing

reader, store = InMemoryMetricReader(), refmem.testing.CuttableStore()
metrics.set_meter_provider(MeterProvider([reader]))
with refmem.Memory(store, policy=refmem.Policy(max_tokens=200), background=False) as memory:
    chat = memory.user("alice").thread("chat")
    chat.add([{"role": "user", "content": "my secret words"}] * 40)
    memory.flush()
    store.cut()
    chat.context(), chat.context()
    store.restore()
print(reader.get_metrics_data().to_json())
"""


def test_metrics_count_degraded_turns_summaries_and_lag_and_hold_no_text():
    pytest.importorskip("opentelemetry.sdk")
    printed = subprocess.check_output([sys.executable, "-c", APPLICATION], text=True)
    metrics = json.loads(printed)["resource_metrics"][0]["scope_metrics"][0]["metrics"]
    points = {metric["name"]: metric["data"]["data_points"][0] for metric in metrics}
    assert points["refmem.turns.degraded"]["value"] == 2
    assert points["refmem.summaries"]["value"] == 1
    assert points["refmem.queue.lag"]["count"] >= 2
    assert "secret" not in printed and "alice" not in printed
