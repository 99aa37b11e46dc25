# /// script
# dependencies = ["openpyxl==3.1.5"]
# ///
from openpyxl import Workbook, load_workbook
from openpyxl.styles import Font

book = Workbook()
sheet = book.active
sheet.title = "Stock"
for row in [("item", "count"), ("bolt", 12), ("nut", 30), ("total", "=SUM(B2:B3)")]:
    sheet.append(row)
sheet["A1"].font = Font(bold=True)
book.save("stock.xlsx")
loaded = load_workbook("stock.xlsx")["Stock"]
print(loaded.dimensions, loaded["A1"].font.bold)
for row in loaded.iter_rows(values_only=True):
    print(row)
