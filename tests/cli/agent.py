"""The official MCP client, talking to `scenekb mcp`."""

import asyncio
import sys

from mcp import Client, StdioServerParameters


def mcp_calls(home, calls):
    """The result of each (tool, arguments)."""
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "scenekb", "mcp"], env={"SCENEKB_HOME": str(home)}
    )

    async def talk():
        async with Client(server) as agent:
            return [await agent.call_tool(*call) for call in calls]

    return asyncio.run(talk())
