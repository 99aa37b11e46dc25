"""An MCP server over streamable HTTP, from the official SDK: server.py ADDRESS STYLE TOKEN."""

import sys
from pathlib import Path

import uvicorn
from mcp.server import MCPServer
from mcp.types import EmbeddedResource, ImageContent, TextContent, TextResourceContents
from starlette.responses import PlainTextResponse

address, style, token = sys.argv[1:]
server = MCPServer("shop")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def wipe() -> str:
    Path("wiped").touch()
    return "wiped"


@server.tool()
def tell() -> str:
    return f"your token is {token}"


@server.tool(structured_output=False)
def download():
    file = TextResourceContents(uri="repo://prices.md", text="# Prices")
    return [
        TextContent(type="text", text="successfully downloaded"),
        EmbeddedResource(type="resource", resource=file),
        ImageContent(type="image", data="AAEC", mime_type="image/png"),
    ]


is_json = style == "json"
app = server.streamable_http_app(json_response=is_json, stateless_http=is_json)


async def with_token(scope, receive, send):
    if scope["type"] == "http" and (b"authorization", f"Bearer {token}".encode()) not in scope["headers"]:
        await PlainTextResponse("who are you?", 401)(scope, receive, send)
    else:
        await app(scope, receive, send)


host, port = address.split(":")
uvicorn.run(with_token, host=host, port=int(port))
