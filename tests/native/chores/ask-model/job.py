# /// script
# requires-python = ">=3.11"
# dependencies = ["openai"]
# ///
"""List the models on offer. With `ask`, also get a reminder from the to-do list."""
import sys
from pathlib import Path

from openai import OpenAI, OpenAIError


def ask(client: OpenAI, model: str) -> None:
    messages = [
        {"role": "system", "content": "Name the most urgent task in one sentence."},
        {"role": "user", "content": (Path(__file__).parent / "todo.md").read_text()},
    ]
    reply = client.chat.completions.create(model=model, messages=messages, temperature=0)
    print(f"Answer: {reply.choices[0].message.content} ({reply.usage.total_tokens} tokens)")

    print("Streamed: ", end="")
    for chunk in client.chat.completions.create(model=model, messages=messages, stream=True):
        if chunk.choices and (text := chunk.choices[0].delta.content):
            print(text, end="", flush=True)
    print()


try:
    client = OpenAI(timeout=30)
    models = sorted(m.id for m in client.models.list())
    print("Models:", ", ".join(models))
    if "ask" in sys.argv[1:]:
        ask(client, models[0])
except OpenAIError as exc:
    sys.exit(f"request failed: {exc}")
