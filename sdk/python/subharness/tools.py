"""Tools of the operator's MCP servers. Needs the entry `mcp:SERVER/TOOL`."""

import json
from typing import Any

from . import _host, _values


def call(server: str, tool: str, arguments: dict[str, Any] | None = None) -> Any:
    """Call one, and give its structured result or else its text."""
    return json.loads(_host.call("tools", "call", server, tool, _values.dumps(arguments or {})))
