# /// script
# dependencies = ["python-docx==1.2.0"]
# ///
from docx import Document

document = Document()
document.add_heading("Stock report", level=1)
document.add_paragraph("Everything is ").add_run("counted").bold = True
table = document.add_table(rows=0, cols=2)
for values in [("item", "count"), ("bolt", "12")]:
    for cell, value in zip(table.add_row().cells, values, strict=True):
        cell.text = value
document.save("report.docx")
loaded = Document("report.docx")
for paragraph in loaded.paragraphs:
    print(paragraph.style.name, paragraph.text, [run.bold for run in paragraph.runs])
print([[cell.text for cell in row.cells] for row in loaded.tables[0].rows])
