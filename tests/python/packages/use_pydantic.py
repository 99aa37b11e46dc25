# /// script
# dependencies = ["pydantic==2.14.4"]
# ///
from datetime import date

from pydantic import BaseModel, Field, ValidationError


class Order(BaseModel):
    item: str = Field(min_length=1)
    count: int = Field(default=1, gt=0)
    due: date


order = Order.model_validate_json('{"item": "bolt", "count": "12", "due": "2024-02-29"}')
print(repr(order), order.model_dump_json(), Order.model_json_schema()["required"])
try:
    Order(item="", count=0, due="soon")
except ValidationError as error:
    print([(problem["loc"], problem["type"]) for problem in error.errors()])
