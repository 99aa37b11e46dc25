from dataclasses import dataclass

from subharness import CloserLook


@dataclass
class Input:
    name: str = "world"


@dataclass
class Output:
    greeting: str


def run(input: Input) -> Output:
    if not input.name.strip():
        raise CloserLook("the name is blank")
    return Output(f"Hello, {input.name.strip()}!")
