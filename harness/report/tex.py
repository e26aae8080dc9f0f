"""Writing LaTeX: escaped text, and booktabs tables that fit a page and need no other package."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sensorbench.harness.text import printable_line

MOST_ROWS, MOST_FLOATS = 45, 10
"""A longer table would run off its page, and LaTeX holds back only so many."""
WIDTH = 84
"""About how many letters of a footnote fit across the text of an article."""

_STYLE = r"\centering\footnotesize\setlength{\tabcolsep}{4pt}\smallskip"
_SYMBOLS = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    # A row may not begin with the first three, and the others would join into ligatures.
    **{symbol: f"{{{symbol}}}" for symbol in "[]*`'"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "\N{MINUS SIGN}": "$-$",
    "\N{PLUS-MINUS SIGN}": r"$\pm$",
    "\N{DEGREE SIGN}": r"$^\circ$",
    "\N{MICRO SIGN}": r"$\mu$",
    "\N{EN DASH}": r"\textendash{}",
    "\N{HORIZONTAL ELLIPSIS}": r"\dots{}",
    **{
        letter: f"{{\\{name}}}"
        for letter, name in zip("ßæÆøØłŁ", ("ss", "ae", "AE", "o", "O", "l", "L"), strict=True)
    },
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True),
)
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_SYMBOLS |= {
    chr(ord("\N{GREEK SMALL LETTER ALPHA}") + place): f"$\\{name}$" if name != "o" else name
    for place, name in enumerate(_GREEK.split())
}


def escaped(text: str) -> str:
    """Return text that pdflatex prints as it is. A letter that it lacks is given by its code."""
    letters = unicodedata.normalize("NFC", printable_line(text))
    return "".join(map(_letter, letters)).replace("--", "-{}-").replace("--", "-{}-")


def _letter(letter: str) -> str:
    if letter in _SYMBOLS or letter.isascii():
        return _SYMBOLS.get(letter, letter)
    parts = unicodedata.normalize("NFD", letter)
    base, marks = parts[0], parts[1:]
    if base.isascii() and base.isalpha() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{base}}}"
    return f"{{[}}U+{ord(letter):04X}{{]}}"


@dataclass(frozen=True)
class Cell:
    """Plain text, which is escaped as the table is written."""

    text: str
    bold: bool = False


@dataclass(frozen=True)
class TexTable:
    """A first column of names, and columns of figures."""

    label: str
    caption: str
    header: Sequence[str]
    groups: Sequence[Sequence[Sequence[Cell]]]
    """The rows, in groups with a rule between them."""

    def source(self) -> str:
        """Return the table as floats. One that is too wide or too long continues in the next."""
        rows = [(group, row) for group, own in enumerate(self.groups) for row in own]
        parts = [
            (columns, rows[start : start + MOST_ROWS])
            for columns in self._columns_that_fit()
            for start in range(0, len(rows), MOST_ROWS)
        ]
        lines = []
        for number, (columns, part) in enumerate(parts):
            if number and number % MOST_FLOATS == 0:
                lines.append(r"\clearpage")
            caption = f"\\caption{{{escaped(self.caption)}}}\\label{{tab:{self.label}}}"
            if number:
                caption = f"\\caption{{Table~\\ref{{tab:{self.label}}}, continued.}}"
            lines += [r"\begin{table}[tbp]", caption, _STYLE]
            lines += [*self._tabular(columns, part), r"\end{table}", ""]
        return "\n".join(lines)

    def _columns_that_fit(self) -> Iterator[list[int]]:
        """Yield the places of as many columns as fit, each time with the names' column first."""
        rows = [row for group in self.groups for row in group]
        widths = [
            2 + max(*map(len, title.split() or [""]), *(len(row[place].text) for row in rows))
            for place, title in enumerate(self.header)
        ]
        columns = [0]
        for place in range(1, len(widths)):
            if len(columns) > 1 and sum(widths[each] for each in (*columns, place)) > WIDTH:
                yield columns
                columns = [0]
            columns.append(place)
        yield columns

    def _tabular(self, columns: list[int], rows: list[tuple[int, Sequence[Cell]]]) -> Iterator[str]:
        yield f"\\begin{{tabular}}{{l{'r' * (len(columns) - 1)}}}"
        yield r"\toprule"
        yield " & ".join(_title(self.header[place]) for place in columns) + r" \\"
        last_group = None
        for group, row in rows:
            if group != last_group:
                yield r"\midrule"
            yield " & ".join(_cell(row[place]) for place in columns) + r" \\"
            last_group = group
        yield r"\bottomrule"
        yield r"\end{tabular}"


def _title(title: str) -> str:
    words = [escaped(word) for word in title.split()]
    stacked = r"\\".join(words)
    return (
        f"\\begin{{tabular}}[b]{{@{{}}r@{{}}}}{stacked}\\end{{tabular}}" if words[1:] else stacked
    )


def _cell(cell: Cell) -> str:
    # A row that began with a bracket would pass for an argument of the rule above it.
    text = escaped(cell.text)
    return f"\\textbf{{{text}}}" if cell.bold else f"{{}}{text}" if text.startswith("(") else text
