# /// script
# dependencies = ["attrs==26.1.0"]
# ///
import attrs


@attrs.define(frozen=True, order=True)
class Item:
    name: str
    count: int = attrs.field(default=1, converter=int, validator=attrs.validators.ge(0))
    tags: list[str] = attrs.field(factory=list)


bolt = Item("bolt", "12", ["steel"])
print(sorted([Item("nut"), bolt]), attrs.asdict(attrs.evolve(bolt, count=5)))
try:
    Item("nut", -1)
except ValueError as error:
    print(error)
