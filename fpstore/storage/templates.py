"""The files in sql/."""

from functools import cache
from importlib.resources import files
from typing import Any

from fpstore.model.changes import CHANGE_CODES
from fpstore.storage.session import PAGE, SPACE_IDS

_END, _NO_END = ";\n\n", ";\0\n\n"


@cache
def sql_text(name: str) -> str:
    return files("fpstore.sql").joinpath(name).read_text(encoding="utf-8")


def _guarded(value: Any) -> Any:
    """A name may hold what ends a statement, but never a NUL."""
    return value.replace(_END, _NO_END) if isinstance(value, str) else value


@cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(sql_text),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=_guarded,
    )
    environment.globals.update(PAGE=PAGE, SPACE_IDS=SPACE_IDS, CHANGE_CODES=CHANGE_CODES)
    return environment


def statements(name: str, **values: Any) -> list[str]:
    """A template's statements. In the file, each ends with a semicolon and an empty line."""
    text = _environment().get_template(name).render(**values) + "\n\n"
    return [part.strip().replace(_NO_END, _END) for part in text.split(_END) if part.strip()]
