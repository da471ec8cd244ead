"""Reads a CSV file as people and spreadsheets save it, into columns of text with their line numbers."""

import csv
import re
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from gazezoo import GazezooError, first, reading

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50
#: A decimal comma, a true minus sign, a degree sign, and the apostrophe that keeps a spreadsheet's cell as text.
_AS_TYPED = str.maketrans({",": ".", "−": "-", "°": "", "'": ""})


def column_name(cell: str) -> str:
    """`Yaw (deg)` and ` yaw-deg` are both `yaw_deg`."""
    return re.sub(r"[\W_]+", "_", cell.casefold().replace("°", "deg")).strip("_")


@dataclass(frozen=True)
class Sheet:
    path: Path
    #: Every name in the header, wanted or not.
    header: list[str]
    #: The wanted columns, stripped, indexed by line number.
    cells: pd.DataFrame

    def refuse(self, wrong: pd.Series, column: str, problem: str) -> None:
        """Stop at the first row that `wrong` marks."""
        if wrong.any():
            line = wrong.idxmax()
            more = int(wrong.sum()) - 1
            raise GazezooError(
                f"{self.path}, line {line}: {column} {self.cells.at[line, column]!r} {problem}"
                + (f" ({more:,} more rows are like it.)" if more else "")
            )

    def numbers(self, column: str) -> pd.Series:
        """NaN for an empty cell. A comma is a decimal mark, since no angle or unit vector reaches 1,000."""
        text = self.cells[column]
        values = _to_numbers(text)
        self.refuse(~np.isfinite(values) & (text != ""), column, "is not a number. Leave it empty if there is none.")
        return values

    def numbers_or_text(self, column: str) -> pd.Series:
        """For a column of any meaning. It stays text if its commas could all be separating thousands."""
        text = self.cells[column]
        values = _to_numbers(text)
        with_comma = text[text.str.contains(",")]
        ambiguous = len(with_comma) > 0 and with_comma.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all()
        return text if ambiguous or (values.isna() & (text != "")).any() else values


def _to_numbers(text: pd.Series) -> pd.Series:
    values = pd.to_numeric(text, errors="coerce").astype(float)
    odd = text[values.isna() & (text != "")]
    values[odd.index] = pd.to_numeric(odd.str.translate(_AS_TYPED), errors="coerce")
    return values


def read_header(path: Path, key: str) -> list[str]:
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        return _find_header(list(islice(file, _TITLE_LINES)), key, path)[2]


def read_sheet(path: Path, key: str, wanted: Collection[str]) -> Sheet:
    """The header is the first line with a `key` column. Lines above it, and blank ones, are passed over."""
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        top = list(islice(file, _TITLE_LINES))
        start, delimiter, header = _find_header(top, key, path)
        if twice := [name for name in wanted if header.count(name) > 1]:
            raise GazezooError(f"{path}, line {start + 1}: there are two {twice[0]!r} columns. Keep one.")
        columns: dict[int, list[str]] = {index: [] for index, name in enumerate(header) if name in wanted}
        lines = []
        for line, record in _records(chain(top[start + 1 :], file), delimiter, start + 1, header, path):
            lines.append(line)
            for index, cells in columns.items():
                # Interned, a million rows share their few subject and split names.
                cells.append(sys.intern(record[index].strip()))
    table = pd.DataFrame({header[index]: cells for index, cells in columns.items()}, index=pd.Index(lines), dtype=str)
    return Sheet(path, header, table)


def _find_header(top: list[str], key: str, path: Path) -> tuple[int, str, list[str]]:
    for start, line in enumerate(top):
        readings = {d: next(csv.reader([line[:100_000]], delimiter=d, skipinitialspace=True), []) for d in _DELIMITERS}
        delimiter = max(readings, key=lambda d: len(readings[d]))
        if key in (header := [column_name(cell) for cell in readings[delimiter]]):
            return start, delimiter, header
    found = first(repr(line.strip()[:80]) for line in top[:2]) or "nothing"
    raise GazezooError(
        f"{path} has no header with an {key!r} column in its first {_TITLE_LINES} lines. Found: {found}."
    )


def _records(
    lines: Iterator[str], delimiter: str, before: int, header: list[str], path: Path
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    width = max(index for index, name in enumerate(header) if name) + 1
    line = before + 1
    try:
        for record in reader:
            if "".join(record).strip():
                if len(record) < width or "".join(record[len(header) :]).strip():
                    raise GazezooError(
                        f"{path}, line {line}: {len(record)} cells, but the header has {width}. Give every row all "
                        f"its cells, and put a value that holds {delimiter!r} in quotes."
                    )
                yield line, record
            line = before + reader.line_num + 1
    except csv.Error as error:
        raise GazezooError(f"{path}, line {line}: {error}. Is a quote left open?") from error
