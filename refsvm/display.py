"""Tables for a terminal and for a notebook."""

from collections.abc import Iterable, Sequence
from typing import Any

MAX_SHOWN = 200  # rows of a table in a notebook


def html_table(
    caption: str, rows: Iterable[Sequence[Any]], header: Sequence[str] = (), note: str = ""
) -> str:
    """Every cell is escaped. The classes keep MathJax from reading dollar signs."""
    from html import escape

    def line(tag: str, cells: Sequence[Any]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    rows = list(rows)
    body = [line("td", row) for row in rows[:MAX_SHOWN]]
    notes = note.splitlines()
    if rows[MAX_SHOWN:]:
        notes.insert(0, f"and {len(rows) - MAX_SHOWN:,} more rows")
    return (
        '<div class="tex2jax_ignore mathjax_ignore"><table>'
        + (f"<caption>{escape(caption)}</caption>" if caption else "")
        + (f"<thead>{line('th', header)}</thead>" if header else "")
        + f"<tbody>{''.join(body)}</tbody></table>"
        + "".join(f"<p>{escape(text)}</p>" for text in notes)
        + "</div>"
    )


class Table(str):
    """A table as text. A prompt shows it without quotes, and a notebook as a table."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html
