"""`refmem mcp` as a process, spoken to by the SDK's own client."""

import asyncio
import sys
from pathlib import Path

import pytest

from refmem import Memory

mcp = pytest.importorskip("mcp")

ROOT = Path(__file__).parents[2]


def test_a_client_remembers_recalls_lists_and_forgets_for_one_user_only(tmp_path):
    store = str(tmp_path / "memory.db")
    with Memory(store) as memory:
        others = memory.user("bob", tenant="shop"), memory.user("alice")
        foreign = [user.remember("Lives in Lima").id for user in others]
    command = ["-m", "refmem", "mcp", "--store", store, "--tenant", "shop", "--user", "alice"]
    server = mcp.StdioServerParameters(command=sys.executable, args=command, cwd=ROOT)

    async def scenario():
        async with mcp.Client(server) as client:

            async def call(tool, **arguments):
                return (await client.call_tool(tool, arguments)).structured_content

            tools = (await client.list_tools()).tools
            assert {tool.name: list(tool.input_schema["properties"]) for tool in tools} == {
                "remember": ["text", "key", "pinned"],
                "recall": ["query", "k"],
                "list": ["limit", "offset"],
                "forget": ["id"],
            }

            await call("remember", text="Lives in Rome", key="home")
            home = await call("remember", text="Lives in Oslo", key="home")
            tea = await call("remember", text="常喝乌龙茶")
            found = await call("recall", query="lives", user="bob", tenant="shop")
            assert found == {"records": [home], "degraded": []}
            assert await call("list", limit=1) == {"records": [tea], "total": 2}
            assert await call("list", offset=1) == {"records": [home], "total": 2}

            assert [(await call("forget", id=id))["count"] for id in foreign] == [0, 0]
            assert (await call("forget", id=home["id"]))["complete"]
            assert (await call("recall", query="Oslo"))["records"] == []

            refused = await client.call_tool("remember", {"text": "x" * 40_000})
            assert refused.is_error and "bytes" in refused.content[0].text
            assert (await client.call_tool("recall", {"query": "tea", "k": 0})).is_error
            for text in '{"shoe": 42}', "12345":  # text that looks like JSON stays text
                record = await call("remember", text=text, key=text)
                assert (record["text"], record["key"]) == (text, text)
                await call("forget", id=record["id"])

    asyncio.run(scenario())
    with Memory(store) as memory:
        assert [r.text for r in memory.user("alice", tenant="shop").memories()] == ["常喝乌龙茶"]
        assert memory.user("bob", tenant="shop").get(foreign[0]).text == "Lives in Lima"
