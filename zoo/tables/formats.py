"""A comparison as text. Whatever came from a user stays text: it is never read as markup or a formula."""

import csv
import html
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from zoo.tables.captions import sentence
from zoo.tables.comparison import Comparison, Row, Section

_ARROWS = {"min": " ↓", "max": " ↑", None: ""}
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # or, at the start of a row, it would be an option of the line break before it
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "δ": r"$\delta$",
    "↓": r"$\downarrow$",
    "↑": r"$\uparrow$",
}
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


@dataclass(frozen=True)
class Entry:
    """One cell as it is printed: `text`, which may be bold, and then `rest`."""

    text: str
    bold: bool = False
    rest: str = ""

    def written(self, escape: Callable[[str], str], bold: str) -> str:
        return (bold % escape(self.text) if self.bold else escape(self.text)) + escape(self.rest)


@dataclass(frozen=True)
class Grid:
    headings: list[str]
    numeric: list[bool]
    blocks: list[list[list[Entry]]]  # rows of one kind each, to be ruled off from the next


def one_line(text: str) -> str:
    """Without line breaks, or the control characters that would drive a terminal."""
    return " ".join("".join(" " if unicodedata.category(c) == "Cc" else c for c in text).split())


def grid(section: Section) -> Grid:
    noted = any(row.marks for row in section.rows)
    scores = [one_line(column.heading) + _ARROWS[column.best] for column in section.columns]
    blocks: dict[str, list[list[Entry]]] = {}
    for row in section.rows:
        notes = [Entry(one_line("; ".join(row.marks)))] * noted
        blocks.setdefault(row.kind, []).append([*_entries(section, row), *notes])
    numeric = [False, *[True] * (len(scores) + 2), *[False] * noted]
    return Grid(["Method", *scores, "Seeds", "Training", *["Notes"] * noted], numeric, list(blocks.values()))


def _entries(section: Section, row: Row) -> Iterator[Entry]:
    yield Entry(one_line(row.name))
    for column in section.columns:
        if (cell := row.cells.get(column.key)) is None:
            yield Entry("")
            continue
        decimals = _decimals(section, row, column.key)
        yield Entry(
            f"{cell.mean:.{decimals}f}",
            cell.best,
            "" if cell.spread is None else f" ± {cell.spread:.{decimals}f}",
        )
    yield Entry(str(len(row.seeds)) if row.kind == "run" else "")
    yield Entry("" if row.training_seconds is None else _duration(row.training_seconds))


def _decimals(section: Section, row: Row, key: str) -> int:
    """Quoted figures keep the digits that they were published with."""
    if row.kind == "quoted":
        quoted = (
            other.cells[key].mean for other in section.rows if other.kind == "quoted" and key in other.cells
        )
        return max(len(f"{mean:f}".rstrip("0").partition(".")[2]) for mean in quoted)
    return 2 if row.kind == "rank" else section.decimals[key]


def _duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 100
        else f"{seconds / 60:.1f} min"
        if seconds < 6000
        else f"{seconds / 3600:.1f} h"
    )


def markdown(comparison: Comparison) -> str:
    def escape(text: str) -> str:
        # An underscore inside a word is plain already.
        return re.sub(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    def paragraph(text: str) -> str:
        return re.sub(r"^(\d+(?=[.)])|(?=[#+=-]))", r"\1\\", escape(one_line(text)))

    parts = [f"**{escape(one_line(comparison.title))}**"] if comparison.title else []
    for section in comparison.sections:
        table = grid(section)
        rows = [list(map(escape, table.headings)), ["--:" if numeric else "---" for numeric in table.numeric]]
        rows += [
            [entry.written(escape, "**%s**") for entry in row] for block in table.blocks for row in block
        ]
        parts += [paragraph(section.caption), "\n".join(f"| {' | '.join(row)} |" for row in rows)]
    return "\n\n".join([*parts, "\n".join(f"- {paragraph(note)}" for note in comparison.notes)]) + "\n"


def latex(comparison: Comparison) -> str:
    def escape(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in text)

    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for section in comparison.sections:
        table = grid(section)
        caption = escape(one_line(" ".join([sentence(comparison.title), section.caption, *comparison.notes])))
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", _SHRINK_TO_FIT]
        lines += [rf"\begin{{tabular}}{{{''.join('r' if numeric else 'l' for numeric in table.numeric)}}}"]
        lines += [r"\toprule", " & ".join(map(escape, table.headings)) + r" \\"]
        for block in table.blocks:
            lines.append(r"\midrule")
            lines += [
                " & ".join(entry.written(escape, r"\textbf{%s}") for entry in row) + r" \\" for row in block
            ]
        lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def hypertext(comparison: Comparison) -> str:
    def line(tag: str, cells: list[str], numeric: list[bool]) -> str:
        sides = ("right" if number else "left" for number in numeric)
        return (
            "<tr>"
            + "".join(
                f'<{tag} style="text-align: {side}">{cell}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            )
            + "</tr>"
        )

    lines = [f"<h2>{html.escape(comparison.title)}</h2>"] if comparison.title else []
    for section in comparison.sections:
        table = grid(section)
        lines += ["<table>", f"<caption>{html.escape(section.caption)}</caption>"]
        lines.append(f"<thead>{line('th', list(map(html.escape, table.headings)), table.numeric)}</thead>")
        for block in table.blocks:
            rows = ([entry.written(html.escape, "<b>%s</b>") for entry in row] for row in block)
            lines += ["<tbody>", *(line("td", row, table.numeric) for row in rows), "</tbody>"]
        lines.append("</table>")
    lines += ["<ul>", *(f"<li>{html.escape(note)}</li>" for note in comparison.notes), "</ul>"]
    # As ASCII, it reads the same whichever encoding the page around it declares.
    return "\n".join(lines).encode("ascii", "xmlcharrefreplace").decode() + "\n"


def comma_separated(comparison: Comparison) -> str:
    """One line for each test set and row, with unrounded numbers."""

    def text(value: str) -> str:
        return re.sub(r"^(?=[=+@-])", "'", one_line(value))  # a spreadsheet would run it as a formula

    keys = list(dict.fromkeys(column.key for section in comparison.sections for column in section.columns))
    writer = csv.writer(file := io.StringIO(), lineterminator="\n")
    scores = [text(key + part) for key in keys for part in ("", "_std")]
    writer.writerow(["test", "protocol", "name", "kind", *scores, "seeds", "training_seconds", "notes"])
    for section in comparison.sections:
        for row in section.rows:
            cells = (row.cells.get(key) for key in keys)
            numbers = [
                number for cell in cells for number in ((cell.mean, cell.spread) if cell else ("", ""))
            ]
            names = map(text, (section.test, section.protocol, row.name, row.kind))
            seeds = len(row.seeds) if row.kind == "run" else ""
            writer.writerow([*names, *numbers, seeds, row.training_seconds, text("; ".join(row.marks))])
    return file.getvalue()


FORMATS = {"markdown": markdown, "csv": comma_separated, "latex": latex, "html": hypertext}
