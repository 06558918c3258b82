"""Writes the workbooks of this folder, with pandas, openpyxl and XlsxWriter."""

import datetime as dt

import openpyxl
import pandas as pd
from openpyxl.styles import Font

book = openpyxl.Workbook()
book.active.title = "Cover"
book.active.append(["Exported in May"])
hidden = book.create_sheet("Old")
hidden.append(["id", "name"])
hidden.sheet_state = "hidden"
sheet = book.create_sheet("People")
sheet["B2"] = "Name"
sheet.merge_cells("B2:E2")
sheet.append([])
sheet.append([None, "id", "name", "born", "code"])
sheet.append([None, 123, "Zoë ", dt.date(1990, 1, 31), 4006381333931, "a remark"])
sheet.append([None, None, None, None, None, "another"])
sheet.append([None, "00124", "two\nlines", dt.date(2001, 2, 3), 1234.5])
sheet.append([None, 7, True, dt.date(2001, 2, 3), 123456789012])
for cell, code in {"B5": "00000", "D5": "mm-dd-yy", "D7": "dd/mm/yyyy", "E7": "#,##0.00", "E8": "@"}.items():
    sheet[cell].number_format = code
sheet["E5"].font = Font(bold=True)
book.save("openpyxl.xlsx")

frame = pd.DataFrame({"id": ["007", "8"], "n": [1, None], "seen": pd.to_datetime(["2024-01-31 09:30", None])})
frame.to_excel("pandas.xlsx", engine="xlsxwriter")
