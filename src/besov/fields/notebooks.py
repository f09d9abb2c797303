"""How summaries look in a notebook."""

from collections.abc import Iterable
from html import escape

from besov.fields.model import Labels

_CELL = 'style="text-align: left; vertical-align: top"'


def html_table(title: str, rows: Iterable[tuple[str, str]]) -> str:
    """Return named lines as a table. All of it is text, since names may come from a user's file."""
    body = "".join(
        f"<tr><th {_CELL}>{escape(name)}</th><td {_CELL}>{_text(text)}</td></tr>" for name, text in rows
    )
    # These classes stop MathJax from reading "$ per m^2 in 2020 $" as a formula.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f'<thead><tr><th colspan="2" {_CELL}>{escape(title)}</th></tr></thead><tbody>{body}</tbody></table>'
    )


def field_table(labels: Labels, rows: Iterable[tuple[str, str]]) -> str:
    """Return the lines of a field's report, under the names of its columns."""
    title = "Field" + f" of {labels.value}" * bool(labels.value)
    columns = {"coordinates": labels.coordinates, "covariates": labels.covariates}
    return html_table(title, [*((kind, ", ".join(names)) for kind, names in columns.items() if names), *rows])


def _text(text: str) -> str:
    return escape(text).replace("\n", "<br>")
