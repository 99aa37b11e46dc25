# /// script
# dependencies = ["typer==0.30.1"]
# ///
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def order(item: str, count: Annotated[int, typer.Option(min=1)] = 1, loud: bool = False):
    """Order an item."""
    for number in range(1, count + 1):
        typer.echo(f"{number}: {item.upper() if loud else item}")


if __name__ == "__main__":
    app(["tea", "--count", "2", "--loud"], prog_name="order")
