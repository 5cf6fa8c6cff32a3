"""A spreadsheet as comma-separated text, so that it is read by the same rules."""

import csv
import io
import re
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from helpers.checks import InputError
from helpers.reading.sources import File, read_bytes


def sheet_as_text(file: File, least_columns: int) -> str:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(file)))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in (sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible)
        }
    except CalamineError as error:
        raise InputError(f"{file}: the spreadsheet is empty or truncated ({error}). Save it again.") from None
    tables = [name for name, rows in sheets.items() if len(rows) > 1 and len(rows[0]) >= least_columns]
    wanted = "rating" if least_columns == 3 else "item|movie|book|title"
    found = [name for name in tables if re.search(wanted, name, re.IGNORECASE)] or tables
    if len(found) != 1:
        cause = f"the sheets {', '.join(found)} all hold tables" if found else "no sheet holds a table"
        raise InputError(f"{file}: {cause}. Keep the table on one sheet, or name its sheet '{wanted.split('|')[0]}s'.")
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_typed, row) for row in sheets[found[0]])
    return text.getvalue()


def _as_typed(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell) if abs(cell) < 1e15 else f"{cell:.14E}"  # a spreadsheet keeps 15 digits
    return cell
