"""Other libraries as conformance subjects. `python -m properties.drivers` runs them.

They report home by default, and read these variables as they are imported. The suite's models are
plain functions, so no provider is called. In case one were, its address is a dead end of our own.
"""

import atexit
import os
import socket
import tempfile

_dead_end = socket.socket()
_dead_end.bind(("127.0.0.1", 0))
_home = tempfile.TemporaryDirectory()
atexit.register(_dead_end.close)
atexit.register(_home.cleanup)

os.environ.update(
    dict.fromkeys(
        ("OPENAI_BASE_URL", "OPENAI_API_BASE", "LANGSMITH_ENDPOINT"),
        f"http://127.0.0.1:{_dead_end.getsockname()[1]}",
    ),
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    MEM0_TELEMETRY="False",
    MEM0_DIR=_home.name,
)
