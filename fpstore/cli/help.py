"""Help pages in sections, with the common case first."""

from collections.abc import Iterable, Mapping
from typing import Any

import click

Sections = Mapping[str, Iterable[str]]

THRESHOLD = {
    "The threshold (chosen for you if you give none)": ["min_support", "min_count", "target_patterns"]
}
KEPT = {"What the space keeps": ["partners", "min_confidence", "window", "where", "max_size"]}
LIMITS = {
    "Limits and history": [
        "max_patterns",
        "max_rules",
        "history",
        "history_versions",
        "border_floor",
        "class_tidlists",
    ]
}
SETTINGS = KEPT | THRESHOLD | LIMITS


def write_sections(
    formatter: click.HelpFormatter, rows: dict[Any, tuple[str, str]], sections: Sections
) -> None:
    """Each row goes under the first title that names it, or else at the end."""
    for title, names in {**sections, "Other options": list(rows)}.items():
        if listed := [rows.pop(name) for name in names if name in rows]:
            with formatter.section(title):
                formatter.write_dl(listed, 26)


class SectionedCommand(click.Command):
    def __init__(self, *arguments: Any, sections: Sections, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.sections = sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (each for each in self.get_params(ctx) if isinstance(each, click.Option))
        rows = {each.name: row for each in options if (row := each.get_help_record(ctx))}
        write_sections(formatter, rows, self.sections)
