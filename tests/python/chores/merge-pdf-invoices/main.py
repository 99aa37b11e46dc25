# /// script
# requires-python = ">=3.11"
# dependencies = ["click==8.5.1", "pypdf==7.4.2"]
# ///
import re
from decimal import Decimal
from pathlib import Path

import click
from pypdf import PdfReader, PdfWriter


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.Path(dir_okay=False, writable=True), default="merged.pdf")
@click.option("--title", default="Invoices", show_default=True)
def main(folder: Path, output: str, title: str) -> None:
    """Merge the invoices in FOLDER into one bookmarked PDF, ordered by invoice number."""
    invoices = []
    for path in sorted(folder.glob("*.pdf")):
        text = "\n".join(page.extract_text() for page in PdfReader(path).pages)
        if match := re.search(r"Invoice (INV-\d+).*Total: ([\d.]+)", text, re.DOTALL):
            invoices.append((match[1], Decimal(match[2]), path))
        else:
            click.secho(f"skipping {path.name}: not an invoice", fg="yellow", err=True)
    if not invoices:
        raise click.ClickException(f"no invoices in {folder}")

    writer = PdfWriter()
    for number, total, path in sorted(invoices):
        writer.append(path, outline_item=f"{number} ({total} EUR)")
    for page in writer.pages:
        page.compress_content_streams()
    writer.add_metadata({"/Title": title})
    writer.write(output)

    merged = PdfReader(output)
    click.secho(f"{merged.metadata.title}: {len(merged.pages)} pages", bold=True)
    for item in merged.outline:
        click.echo(f"  p.{merged.get_destination_page_number(item) + 1}  {item.title}")
    click.echo(f"Grand total: {sum(total for _, total, _ in invoices)} EUR")


if __name__ == "__main__":
    main()
