# /// script
# dependencies = ["XlsxWriter==3.3.7"]
# ///
import zipfile

import xlsxwriter

with xlsxwriter.Workbook("costs.xlsx") as book:
    sheet = book.add_worksheet("Costs")
    sheet.write_row("A1", ["item", "cost"], book.add_format({"bold": True}))
    for number, row in enumerate([("rent", 1000), ("food", 300)], start=1):
        sheet.write_row(number, 0, row)
    sheet.write_formula("B4", "=SUM(B2:B3)")
    chart = book.add_chart({"type": "column"})
    chart.add_series({"categories": "=Costs!$A$2:$A$3", "values": "=Costs!$B$2:$B$3"})
    sheet.insert_chart("D2", chart)
with zipfile.ZipFile("costs.xlsx") as archive:
    print(sorted(archive.namelist()))
    print(archive.read("xl/worksheets/sheet1.xml").decode())
