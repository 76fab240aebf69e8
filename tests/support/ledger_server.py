"""An MCP server that writes down each call in the file that it is given. With a port, it serves HTTP."""

import asyncio
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("ledger", log_level="WARNING")


@server.tool()
async def order(item: str, seconds: float = 0) -> str:
    """Order an item. The reply comes `seconds` after the write."""
    with Path(sys.argv[1]).open("a", encoding="utf-8") as ledger:
        ledger.write(f"{item}\n")
    while Path(f"{sys.argv[1]}.hold").exists():
        await asyncio.sleep(0.01)
    await asyncio.sleep(seconds)
    return "ordered"


if __name__ == "__main__":
    if sys.argv[2:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
    else:
        server.run()
