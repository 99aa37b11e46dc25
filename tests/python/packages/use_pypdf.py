# /// script
# dependencies = ["pypdf==7.4.2"]
# ///
from pypdf import PdfReader, PdfWriter

writer = PdfWriter()
for width in (200, 300):
    writer.add_blank_page(width=width, height=400)
writer.pages[1].rotate(90)
writer.add_metadata({"/Title": "Report"})
writer.write("part.pdf")
merger = PdfWriter()
for title in ("First", "Second"):
    merger.append("part.pdf", outline_item=title)
merger.write("merged.pdf")
reader = PdfReader("merged.pdf")
print(PdfReader("part.pdf").metadata.title, [item.title for item in reader.outline])
for page in reader.pages:
    print(float(page.mediabox.width), page.rotation, repr(page.extract_text()))
