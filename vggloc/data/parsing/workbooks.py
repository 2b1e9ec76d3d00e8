"""Excel workbooks, whose sheets are then read as CSV is."""

import csv
import io
import re
import zipfile
from pathlib import Path

from vggloc.core.errors import InputError

SUFFIXES = (".xlsx", ".xlsm")
MAX_UNPACKED_BYTES = 2**29
MAX_CELLS = 20_000_000  # in a sheet, with the empty ones


def read_sheets(file: Path) -> dict[str, str]:
    """The CSV text of each visible sheet, by its name."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    sheets = {}
    try:
        _check_limits(file)
        with CalamineWorkbook.from_path(file) as workbook:
            for sheet in workbook.sheets_metadata:
                if sheet.visible == SheetVisibleEnum.Visible:
                    cells = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                    rows = cells.to_python(skip_empty_area=False)
                    csv.writer(text := io.StringIO()).writerows(map(_cell_text, row) for row in rows)
                    sheets[sheet.name] = text.getvalue()
    except Exception as error:  # zipfile and calamine raise many kinds
        raise InputError(f"{file}: cannot read the workbook: {error}") from None
    return sheets


def _cell_text(value: object) -> str:
    """Excel stores every number as a float, but image 7 is not image 7.0."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _check_limits(file: Path) -> None:
    """Calamine allocates every cell up to the farthest one, so one stray cell could exhaust the memory."""
    with zipfile.ZipFile(file) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith(".xml")]
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB; save it as CSV")
        for part in parts:
            text = archive.read(part)
            rows = max((int(row[1]) for row in re.finditer(rb' r="[A-Z]+(\d+)"', text)), default=0)
            for letters in {column[1] for column in re.finditer(rb' r="([A-Z]+)\d', text)}:
                if rows * sum((code - 64) * 26**i for i, code in enumerate(letters[::-1])) > MAX_CELLS:
                    raise ValueError(f"a sheet spans more than {MAX_CELLS:,} cells; delete any stray ones")
