# /// script
# dependencies = ["rich==15.0.0"]
# ///
from rich.console import Console
from rich.panel import Panel
from rich.table import Table

console = Console(width=50, color_system=None)
table = Table(title="Stock")
table.add_column("Item", style="cyan")
table.add_column("Count", justify="right")
for item, count in [("bolt", 12), ("washer", 300)]:
    table.add_row(item, str(count))
console.print(table)
console.print(Panel("[bold green]All items counted[/]", title="Status"))
console.print_json(data={"total": 312, "ok": True})
