"""Times one warm call of an embedded peer, whose output is its input, and prints the milliseconds."""

import sys
import timeit
from collections.abc import Callable

ECHO = """(module
  (import "extism:host/env" "input_offset" (func $offset (result i64)))
  (import "extism:host/env" "input_length" (func $length (result i64)))
  (import "extism:host/env" "output_set" (func $output (param i64 i64)))
  (func (export "echo") (result i32) (call $output (call $offset) (call $length)) (i32.const 0)))"""


def measure(call: Callable[[], object], wanted: object) -> None:
    assert call() == wanted
    print(timeit.timeit(call, number=1000))


if sys.argv[1] == "extism":
    import extism

    plugin = extism.Plugin(ECHO.encode())
    measure(lambda: plugin.call("echo", '{"name":"world"}'), b'{"name":"world"}')
else:
    import pydantic_monty

    def in_a_fresh_session() -> object:
        with pool.checkout() as session:
            return session.feed_run("def run(input):\n    return input\nrun({'name': 'world'})")

    with pydantic_monty.Monty() as pool:
        measure(in_a_fresh_session, {"name": "world"})
