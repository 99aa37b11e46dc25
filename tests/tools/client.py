"""Drives `subharness mcp` with the official Python client, which validates structured results."""

import os
import subprocess
import sys

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

binary, protocol = sys.argv[1:]


async def elicit(_context, params):
    assert "write out/" in params.message
    if "out/yes" in params.message:
        return ElicitResult(action="accept", content={})
    return ElicitResult(action="decline")


async def until_tasks_say(words):
    with anyio.fail_after(120):
        while words not in subprocess.check_output([binary, "tasks", "--json"], text=True):
            await anyio.sleep(0.02)


async def main():
    server = StdioServerParameters(command=binary, args=["mcp"], env=dict(os.environ))
    async with Client(server, elicitation_callback=elicit, mode=protocol) as client:

        async def do(tool, *steps):
            return await client.call_tool(tool, {"do": steps})

        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["typed"].output_schema["properties"]["output"]["required"] == ["did"]
        assert (await do("typed", ["length", "ab"])).structured_content["output"] == {"did": [2]}
        assert "the long way" in (await do("typed", ["trap"])).structured_content["fell_back"]
        assert (await do("typed", ["incomplete", "no"])).is_error
        steps = [{"subject": "typed", "input": {}}]
        flow = await client.call_tool("subharness_flow", {"steps": steps, "last": True})
        assert flow.structured_content["reply"] == {"did": []}

        allowed = await do("writer", ["write", "out/yes", ""])
        assert allowed.structured_content["files"] == ["out/yes"]
        assert "you said no" in (await do("writer", ["write", "out/no", ""])).content[0].text

        async with anyio.create_task_group() as group:
            group.start_soon(do, "typed", ["spin"])
            await until_tasks_say('"running"')
            group.cancel_scope.cancel()
        await until_tasks_say("it was cancelled")
        assert not (await do("typed")).is_error
    print("all checks ran")


anyio.run(main)
