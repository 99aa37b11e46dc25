"""The operator's model. Needs the entry `model`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._host import Failed, call, interface


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema for the arguments."""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""


@dataclass(frozen=True)
class Reply:
    text: str
    calls: list[ToolCall]


@dataclass(frozen=True)
class ToolResult:
    id: str
    text: str


def chat(
    messages: Sequence[str | Reply | ToolResult],
    *,
    system: str | None = None,
    tools: Sequence[Tool] = (),
    schema: dict[str, Any] | None = None,
    max_tokens: int | None = None,
) -> Reply:
    """Ask for the next turn. A string is something said to the model."""
    wit = interface("model")

    def lowered(message: str | Reply | ToolResult) -> Any:
        if isinstance(message, ToolResult):
            return wit.Message_Tool(wit.ToolResult(message.id, message.text))
        if isinstance(message, Reply):
            calls = [wit.ToolCall(**vars(made)) for made in message.calls]
            return wit.Message_Assistant(wit.Reply(message.text, calls))
        return wit.Message_User(message)

    offered = [wit.Tool(tool.name, tool.description, json.dumps(tool.parameters)) for tool in tools]
    shape = None if schema is None else json.dumps(schema)
    request = wit.Request(system, [lowered(each) for each in messages], offered, shape, max_tokens)
    reply = call("model", "chat", request)
    return Reply(reply.text, [ToolCall(**vars(made)) for made in reply.calls])


def ask(prompt: str) -> str:
    """Ask one question."""
    return chat([prompt]).text


def ask_for(prompt: str, schema: dict[str, Any]) -> Any:
    """Ask one question, for JSON of this shape. Not every server holds a model to it."""
    text = chat([prompt], schema=schema).text
    try:
        return json.loads(text.strip().removeprefix("```json").strip("`"))
    except ValueError as why:
        raise Failed(f"the model's reply is not JSON: {why}") from None
