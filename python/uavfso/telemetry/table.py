"""Delimited text as people save it: finding the header and reading numbers without guessing."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from .. import checks
from .headers import is_unit
from .inputs import read_text

MAX_COLUMNS = 1000
_MAX_CELLS = 2**27
_HEADER_LINES = 100
_SAMPLE_LINES = 1000
_SAMPLE_CHARACTERS = 2**20
_DELIMITERS = ",;\t| "
_MISSING = {"", "-", "--", "---", "—", "–", "?", "m", "na", "n/a", "#n/a", "nan", "null", "none"}
_COMMENT = re.compile(r"\n(```|#(?![A-Z/0]+[!?]?([,;\t|]|$))).*", re.MULTILINE)  # but not #N/A
_STARTS_AS_NUMBER = re.compile(r"[-+−]?[.,]?\d")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,500 and 1.500 can be read two ways
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(([1-9]\d{{0,2}}([{group} '’]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}


class _Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]


class Table:
    """A file's columns under `headers`. Rows keep their line numbers, for messages.

    `score` says how many of a line's cells the caller recognises; the best line is the header.
    A single column of numbers needs none, and gets the header "".
    """

    def __init__(
        self, path: Path, score: Callable[[Sequence[str]], int], decimal: str | None = None
    ) -> None:
        self.path = path
        text = read_text(path)
        if "\0" in text:
            raise ValueError(f"{path} is not text, nor a .ulg, .bin or .tlog flight log")
        lines = text[:_SAMPLE_CHARACTERS].split("\n")[: _HEADER_LINES + _SAMPLE_LINES]
        header = _find_header(lines[:_HEADER_LINES], score)
        if header is None:
            raise ValueError(f"{path} has no header row in its first {_HEADER_LINES} lines")
        self.headers, first = _with_units_row(header, lines)
        self._delimiter = header.delimiter
        sample = [_cells(line, header.delimiter) for line in lines[first:] if line[:1] != "#"]
        self._decimal = decimal and checks.choice("decimal", decimal, _NUMBER)
        self._sample_marks = _marks_shown(cell for row in sample for cell in row)
        body = "\n" + "".join(text.split("\n", first)[first:])
        if header.line >= 0:  # files that were joined repeat their header
            body = body.replace(f"\n{lines[header.line]}\n", "\n\n")
        width = max(len(row) for row in [self.headers, *sample]) + 1
        self._frame = self._parse("\n" * first + _COMMENT.sub("\n", body), width)

    def _parse(self, text: str, width: int) -> pd.DataFrame:
        """`text` starts with one extra blank line, so that a row's index is its line number."""
        if width > MAX_COLUMNS or width * text.count("\n") > _MAX_CELLS:
            self.refuse(f"is over the limit of {MAX_COLUMNS} columns or {_MAX_CELLS} cells")
        # Where the mark is still open, one that never occurs leaves doubtful numbers as text.
        usual = self._sample_marks or (set() if self._delimiter == ";" else {"."})
        decimal = self._decimal or _only(usual) or "\x01"
        try:
            frame = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=r"\s+" if self._delimiter == " " else self._delimiter,
                decimal=decimal,
                header=None,
                names=range(width),
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            self.refuse(f"is not a regular table: {str(error).rpartition('error: ')[2].strip()}")
        filled = frame.notna().to_numpy()
        beyond = filled[:, len(self.headers) :].any(axis=1)
        if beyond.any():
            self.refuse(f"line {beyond.argmax()}: there are more values than column headers")
        frame = frame[filled.any(axis=1)]
        if frame.empty:
            self.refuse("has a header but no rows")
        return frame

    def __len__(self) -> int:
        return len(self._frame)

    def text(self, index: int) -> pd.Series:
        """A column's cells without spaces around them; missing ones are empty."""
        cells = self._frame[index].to_numpy(object, na_value="").tolist()
        return pd.Series([str(cell).strip() for cell in cells], dtype=object)

    def holds_numbers(self, index: int) -> bool:
        cells = self._frame[index].dropna().head(_HEADER_LINES)
        return any(_marks(_tidy(cell)) for cell in cells)

    def numbers(self, index: int) -> np.ndarray:
        """A column as floats, with NaN for missing cells."""
        column = self._frame[index]
        if column.dtype.kind in "iuf":
            values = column.to_numpy(float)
        else:
            codes, distinct = pd.factorize(column)
            cells = [_tidy(cell) for cell in distinct]
            mark = self._decimal or _only(_marks_shown(cells) or self._sample_marks)
            parsed = np.full(len(cells) + 1, np.nan)  # a missing cell's code is -1
            for code, cell in enumerate(cells):
                try:
                    parsed[code] = _number(cell, mark)
                except ValueError as error:
                    self.refuse_cells(codes == code, index, str(error))
            values = parsed[codes]
        self.refuse_cells(np.isinf(values), index, "is not a finite number")
        return values

    def refuse(self, problem: str) -> NoReturn:
        raise ValueError(f"{self.path} {problem}")

    def refuse_cells(self, wrong: np.ndarray, index: int, problem: str) -> None:
        """Raise for the first row, if any, where `wrong` is true."""
        if wrong.any():
            row = int(wrong.argmax())
            cell = self._frame[index].iloc[row]
            shown = "an empty cell" if pd.isna(cell) else repr(str(cell)[:40])
            header = f" in column {self.headers[index]!r}" if self.headers[index] else ""
            self.refuse(f"line {self._frame.index[row]}: {shown}{header} {problem}")


def _cells(line: str, delimiter: str) -> list[str]:
    line = line.replace("\t", " ").strip() if delimiter == " " else line
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # a field of over 128 KiB
        return []
    return [cell.strip() for cell in cells]


def _find_header(lines: list[str], score: Callable[[Sequence[str]], int]) -> _Header | None:
    """The best line that has numbers under it, in rows about as wide as itself."""
    best, best_rank = None, (False, -1, False, 0)
    for delimiter in _DELIMITERS:
        rows = [_cells(line.lstrip("# "), delimiter)[: MAX_COLUMNS + 1] for line in lines]
        numeric = [any(map(_STARTS_AS_NUMBER.match, row)) for row in rows]
        widths = [len(row) for row, is_data in zip(rows, numeric, strict=True) if is_data]
        usual_width = max(set(widths), key=widths.count, default=0)
        for number, row in enumerate(rows):
            while row and not row[-1]:
                row = row[:-1]
            if row and not any(map(_marks, row)):
                fits = len(row) <= usual_width or delimiter != " "
                known = score(row) if fits else 0
                rank = (known > 0, known, len(row) == usual_width, len(row) * fits)
                if rank > best_rank:
                    best, best_rank = _Header(number, delimiter, row), rank
    first = next((line.strip() for line in lines if line.strip() and line[0] != "#"), "")
    if _marks(first) and not best_rank[0]:
        # Without a header, a comma may as well separate two columns.
        return None if "," in first else _Header(-1, "\t", [""])
    if best and len(best.cells) == 1 and best.delimiter == ",":
        return best._replace(delimiter=";") if "," not in lines[best.line] else best
    return best


def _with_units_row(header: _Header, lines: list[str]) -> tuple[list[str], int]:
    """The headers, joined with a row of units under them, and the number of lines before data."""
    first = header.line + 1
    units = _cells(lines[first].lstrip("# "), header.delimiter) if first < len(lines) else []
    if not any(map(is_unit, units)) or any(map(_marks, units)) or not first:
        return header.cells, first
    pairs = zip(header.cells, units + [""] * len(header.cells), strict=False)
    return [f"{name} ({unit})" if unit else name for name, unit in pairs], first + 1


def _tidy(cell: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(cell)).replace("−", "-").split())


def _marks(cell: str) -> list[str]:
    """The decimal marks under which `cell` is a number."""
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]


def _marks_shown(cells: Iterable[str]) -> set[str]:
    """The marks of those numbers that can be read only one way."""
    return {marks[0] for marks in map(_marks, cells) if len(marks) == 1}


def _only(marks: set[str]) -> str | None:
    return next(iter(marks)) if len(marks) == 1 else None


def _number(cell: str, mark: str | None) -> float:
    marks = _marks(cell)
    if not marks:
        if cell.casefold() in _MISSING:
            return np.nan
        raise ValueError("is not a number")
    if mark is None and _GROUPED.fullmatch(cell):
        raise ValueError("can be read two ways; give the decimal mark, as in --decimal ,")
    mark = mark if mark in marks else marks[0]
    return float(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(",", "."))
