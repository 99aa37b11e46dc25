# /// script
# dependencies = ["click==8.5.1"]
# ///
import click


@click.command()
@click.argument("item")
@click.option("--count", type=click.IntRange(1, 10), default=1, help="How many to order.")
@click.option("--size", type=click.Choice(["small", "large"]), default="small")
def order(item, count, size):
    """Order an item."""
    for number in range(1, count + 1):
        click.echo(f"{number}: {size} {item}")


if __name__ == "__main__":
    order(["tea", "--count", "2", "--size", "large"], prog_name="order")
