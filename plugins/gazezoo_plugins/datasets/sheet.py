"""Reads a CSV file as people and spreadsheets save it, into columns of text with their line numbers."""

import csv
import re
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from gazezoo import GazezooError, first, read_text

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_PICTURE = re.compile(r"\.(png|jpe?g|bmp|tiff?|webp|p[pg]m|gif|avif|hei[cf])\b", re.IGNORECASE)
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


class SheetFile:
    """A file's text and its header: the line that has the `key` column, and the most of the `known` ones."""

    def __init__(self, path: Path, key: str, known: Collection[str]) -> None:
        self.path = path
        self._key = key
        self._text = read_text(path)
        self._start, self._delimiter, self.header = self._find_header(known)

    def read(self, wanted: Collection[str]) -> Sheet:
        """Lines above the header, and blank ones, are passed over."""
        header = self.header
        if twice := [name for name in wanted if header.count(name) > 1]:
            raise GazezooError(f"{self.path}, line {self._start + 1}: there are two {twice[0]!r} columns. Keep one.")
        columns: dict[int, list[str]] = {index: [] for index, name in enumerate(header) if name in wanted}
        lines = []
        for line, record in self._records():
            lines.append(line)
            for index, cells in columns.items():
                # Interned, a million rows share their few subject and split names.
                cells.append(sys.intern(record[index].strip()))
        by_name = {header[index]: cells for index, cells in columns.items()}
        return Sheet(self.path, header, pd.DataFrame(by_name, index=pd.Index(lines), dtype=str))

    def _lines(self) -> Iterator[str]:
        return (match[0] for match in _LINE.finditer(self._text))

    def _find_header(self, known: Collection[str]) -> tuple[int, str, list[str]]:
        top = list(islice(self._lines(), _TITLE_LINES))
        candidates = []
        for start, line in enumerate(top):
            for delimiter in _DELIMITERS:
                cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])
                if self._key in (header := [column_name(cell) for cell in cells]):
                    candidates.append((start, delimiter, header))
        if not candidates:
            found = first(repr(line.strip()[:80]) for line in top[:2]) or "nothing"
            raise GazezooError(
                f"{self.path} has no header with an {self._key!r} column in its first {_TITLE_LINES} lines. "
                f"Found: {found}."
            )
        return max(candidates, key=lambda candidate: len(set(candidate[2]) & set(known)))

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        before = self._start + 1
        reader = csv.reader(islice(self._lines(), before, None), delimiter=self._delimiter, skipinitialspace=True)
        width = max(index for index, name in enumerate(self.header) if name) + 1
        line = before + 1
        try:
            for record in reader:
                if before + reader.line_num > line and self._has_swallowed_rows(record, width):
                    raise csv.Error("a cell runs on over the rows below it")
                if "".join(record).strip():
                    if len(record) < width or "".join(record[len(self.header) :]).strip():
                        raise GazezooError(
                            f"{self.path}, line {line}: {len(record)} cells, but the header has {width}. Give every "
                            f"row all its cells, and put a value that holds {self._delimiter!r} in quotes."
                        )
                    yield line, record
                line = before + reader.line_num + 1
        except csv.Error as error:
            raise GazezooError(f"{self.path}, line {line}: {error}. Is a quote left open?") from error

    def _has_swallowed_rows(self, record: list[str], width: int) -> bool:
        """A note may have several lines, but not a row's worth of delimiters and another picture's name."""
        return any(
            cell.count(self._delimiter) >= width - 1 and _PICTURE.search(cell) and len(_LINE.findall(cell)) > 1
            for cell in record
        )
