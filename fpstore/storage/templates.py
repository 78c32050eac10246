"""The files in sql/."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

from fpstore.model.changes import CHANGE_CODES
from fpstore.storage.session import PAGE, SPACE_IDS


@cache
def sql_text(name: str) -> str:
    return files("fpstore.sql").joinpath(name).read_text(encoding="utf-8")


@cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(sql_text), undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.globals.update(PAGE=PAGE, SPACE_IDS=SPACE_IDS, CHANGE_CODES=CHANGE_CODES)
    return environment


def statements(name: str, **values: Any) -> list[str]:
    """A template's statements. In the file, each ends with a semicolon and an empty line."""
    text = _environment().get_template(name).render(**values) + "\n\n"
    return [statement.strip() for statement in re.split(r";\n\n", text) if statement.strip()]
