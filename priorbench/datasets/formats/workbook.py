"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from priorbench.common.wording import quoted, setting
from priorbench.datasets import limits
from priorbench.datasets.formats.cells import Cells
from priorbench.datasets.formats.options import Options, fold, has_name
from priorbench.datasets.formats.rows import Line, cells_from_rows, filled
from priorbench.datasets.formats.text import reporting_damage
from priorbench.errors import InputError


def read_workbook(path: Path, options: Options) -> Cells:
    import openpyxl

    with reporting_damage(), zipfile.ZipFile(path) as archive:
        limits.check_decompressed_size(sum(member.file_size for member in archive.infolist()))
    with path.open("rb") as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
        with reporting_damage():
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheet = _choose_sheet(book.worksheets, options)
        rows = islice(_rows(sheet, options.decimal or "."), options.skip_rows, None)
        table = cells_from_rows(rows, options, "row", pad=True)
    if len(book.worksheets) > 1:
        table.notes.insert(0, f"read the sheet {sheet.title!r}, of {quoted(book.sheetnames)}")
    return table


def _rows(sheet: Any, decimal: str = ".") -> Iterator[Line]:
    sheet.reset_dimensions()  # some writers state a wrong size, and the rows beyond it would be lost
    with reporting_damage():
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            yield number, [_as_text(value, decimal) for value in values]


def _as_text(value: object, decimal: str) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    text = str(value).replace(".", decimal)
    # Beside text cells with decimal commas, a true 1.234 could be taken for thousands; 1.2340 cannot.
    return f"{text}0" if text[-4:-3] == decimal and "e" not in text else text


def _choose_sheet(sheets: list[Any], options: Options) -> Any:
    """Return the sheet that the user named, or else the only visible one that holds a table."""
    titles = [sheet.title for sheet in sheets]
    if options.sheet is not None:
        named = [sheet for sheet in sheets if fold(sheet.title) == fold(str(options.sheet))]
        if not named:
            raise InputError(
                f"{setting('sheet', options.sheet)} is not a sheet's name. The sheets are: {quoted(titles, 30)}."
            )
        return named[0]
    tables = []
    for sheet in sheets:
        head = [cells for _, cells in islice(_rows(sheet), 50) if filled(cells) > 1]
        if len(head) > 1 and sheet.sheet_state == "visible":
            tables.append((sheet, head))
    if options.target is not None:
        target = options.target
        with_target = [(sheet, head) for sheet, head in tables if any(has_name(cells, target) for cells in head)]
        tables = with_target or tables
    if len(tables) > 1:
        found = [sheet.title for sheet, _ in tables]
        raise InputError(
            f"several sheets hold a table: {quoted(found, 30)}. Choose one, as in {setting('sheet', found[0])}."
        )
    return tables[0][0] if tables else sheets[0]
