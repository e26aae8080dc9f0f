"""The leaderboard in the terminal."""

from rich import box
from rich.cells import cell_len
from rich.console import JustifyMethod
from rich.table import Column, Table

from sensorbench.harness.cli.console import plain_console
from sensorbench.harness.report.contests import contests
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.report.tables import text_tables
from sensorbench.harness.text import printable_line


def print_leaderboard(board: Leaderboard) -> None:
    """Print a table per dataset, with its failures' reasons below."""
    console = plain_console()
    for text in (text for contest in contests(board) for text in text_tables(contest)):
        lines = [list(map(printable_line, row)) for row in (text.header, *text.rows)]
        table = Table(
            *(
                _column(cells, is_text=place < text.text_columns)
                for place, cells in enumerate(zip(*lines, strict=True))
            ),
            box=box.SIMPLE_HEAD,
            show_edge=False,
            pad_edge=False,
            padding=(0, 0, 0, 1),
        )
        for row in lines[1:]:
            table.add_row(*row)
        console.print(f"\n{printable_line(text.title)}", style="bold")
        console.print(table, soft_wrap=False)
        for note in text.notes:
            console.print(printable_line(note))


def _column(cells: tuple[str, ...], is_text: bool) -> Column:
    """Return a column as wide as its widest cell. Its heading wraps between words."""
    heading, *values = cells
    width = max(map(cell_len, [*heading.split(), *values]))
    justify: JustifyMethod = "left" if is_text else "right"
    return Column(heading, justify=justify, width=width, overflow="fold")
