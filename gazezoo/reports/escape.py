"""Keeps a user's text as text in each output format."""

import re

import pandas as pd

from gazezoo.io.messages import printable

_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: "{" + char + "}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "°": r"$^\circ$",
}


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def latex_text(text: str) -> str:
    return one_line(text).translate(str.maketrans(_LATEX))


def markdown_text(text: str) -> str:
    """No markup, no list or rule at its start, and no address that would become a link."""
    marks = r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\."
    escaped = re.sub(marks, r"\\\g<0>", one_line(text).strip())
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[-+] |--))", r"\1\\", escaped)


def inert(value: object) -> object:
    """Text without control characters, and with an apostrophe before what a spreadsheet would run as a formula.

    In many countries a spreadsheet also starts a cell after a semicolon.
    """
    return re.sub(r"(^|;)(?=\s*[=+\-@])", r"\1'", one_line(value)) if isinstance(value, str) else value


def csv_text(table: pd.DataFrame) -> str:
    text = {str(name): column.map(inert) for name, column in table.select_dtypes(exclude=["number", "bool"]).items()}
    return table.assign(**text).round(6).to_csv(index=False, lineterminator="\n")
