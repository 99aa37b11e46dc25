"""Notes that a saved program keeps across runs. Needs the entry `memory`."""

from ._host import call


def get(key: str) -> str | None:
    note: str | None = call("memory", "get", key)
    return note


def set(key: str, note: str) -> None:
    call("memory", "set", key, note)


def forget(key: str) -> None:
    call("memory", "set", key, None)


def keys() -> list[str]:
    return list(call("memory", "keys"))
