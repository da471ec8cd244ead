"""A report as terminal text, Markdown and LaTeX, and results as CSV."""

import io

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gazezoo.reports.escape import csv_text, latex_text, markdown_text, one_line
from gazezoo.reports.results import Results
from gazezoo.reports.tables import Report


def terminal(report: Report) -> str:
    text = io.StringIO()
    # Wide enough that no figure is ever cut or wrapped.
    console = Console(file=text, width=10_000, color_system=None, force_jupyter=False)
    console.print(Text(f"{one_line(report.title)}\n{one_line(report.protocol)}\n"))
    for table in report.tables:
        drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in table.header:
            drawn.add_column(Text(one_line(name)))
        for row in table.rows:
            drawn.add_row(*(Text(one_line(cell)) for cell in row))
        console.print(Text(one_line(table.title)), drawn, "")
    return "\n".join([*map(str.rstrip, text.getvalue().splitlines()), *map(one_line, report.notes)])


def markdown(report: Report) -> str:
    lines = [f"# {markdown_text(report.title)}", "", markdown_text(report.protocol), ""]
    for table in report.tables:
        header, *body = ["| " + " | ".join(map(markdown_text, row)) + " |" for row in (table.header, *table.rows)]
        lines += [f"## {markdown_text(table.title)}", "", header, "|---" * len(table.header) + "|", *body, ""]
    return "\n".join([*lines, *(f"- {markdown_text(note)}" for note in report.notes), ""])


def latex(report: Report) -> str:
    lines = [r"% Needs \usepackage{booktabs}.", *(f"% {one_line(note)}" for note in (report.title, *report.notes))]
    for table in report.tables:
        header, *body = [" & ".join(map(latex_text, row)) + r" \\" for row in (table.header, *table.rows)]
        lines += [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{latex_text(f'{table.title}. {report.protocol}')}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            r"\toprule",
            header,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    return "\n".join(lines)


def csv(results: Results) -> str:
    records = []
    for row in results.rows:
        low, high = row.ci95_deg or (None, None)
        context = {"dataset": results.dataset, "synthetic": results.synthetic}
        records.append(
            {
                **context,
                **row.model_dump(exclude={"ci95_deg", "fold_errors_deg"}),
                "ci95_low_deg": low,
                "ci95_high_deg": high,
            }
        )
    return csv_text(pd.DataFrame(records, dtype=object))
