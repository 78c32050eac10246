"""From the user's name for a database to an engine. No message repeats it, since it may hold a password."""

import os
import re
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import sqlalchemy
from sqlalchemy import URL, Engine
from sqlalchemy.exc import SQLAlchemyError

from fpstore.model.errors import InputError

Target = str | os.PathLike[str] | URL | Engine

_WHAT_IT_MAY_BE = (
    "the database must be a file's path, a URL like postgresql://user@host/name,"
    " a libpq string like 'dbname=shop user=miner', or an SQLAlchemy Engine"
)
_POSTGRESQL_SCHEME = re.compile(r"postgres(ql)?(\+psycopg2?)?://")
_SECRETS = ("password", "sslpassword", "oauth_client_secret")
# Without these, a server that vanishes is waited for for hours.
_NETWORK_PATIENCE = {
    "connect_timeout": 20,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 6,
}


class Address(NamedTuple):
    """`target` lets another process reach the same database. `name` is for messages, and has no secret."""

    engine: Engine
    target: Target
    name: str
    secrets: list[str]


def address_of(target: Target) -> Address:
    if isinstance(target, Engine):
        return _described(target)
    if isinstance(target, URL):
        return _from_url(target)
    if not isinstance(target, str | os.PathLike):
        raise InputError(f"{_WHAT_IT_MAY_BE}, not {_type_of(target)}")
    text = os.fspath(target)
    if _POSTGRESQL_SCHEME.match(text):
        return _from_libpq(_libpq_url(text))
    if isinstance(target, str) and re.match(r"\s*[a-z_]+\s*=", text) and not os.path.exists(text):
        return _from_libpq(text)
    if not re.search(r":/+.*@|://|password\s*=", text, re.I):
        return _from_url(URL.create("sqlite", database=text if text == ":memory:" else os.path.abspath(text)))
    try:
        url = sqlalchemy.make_url(text)
    except (SQLAlchemyError, ValueError):
        raise InputError(_WHAT_IT_MAY_BE) from None
    return _from_url(url)


def _type_of(value: object) -> str:
    return f"{type(value).__module__.partition('.')[0]}'s {type(value).__name__}"


def require_connection(connection: object) -> None:
    if not isinstance(connection, sqlalchemy.Connection):
        raise InputError(
            f"`connection` must be a synchronous SQLAlchemy Connection, not {_type_of(connection)}"
        )


def _described(engine: Engine) -> Address:
    url = engine.url
    secrets = [str(secret) for secret in (url.password, *map(url.query.get, _SECRETS)) if secret]
    if url.get_backend_name() == "sqlite":
        return Address(engine, url, url.database or ":memory:", secrets)
    return Address(engine, url, url.set(query={}).render_as_string(hide_password=True), secrets)


def _from_url(url: URL) -> Address:
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg2", "postgresql+psycopg"):
        return _described(_postgresql_engine(url.set(drivername="postgresql+psycopg"), {}))
    if url.drivername not in ("sqlite", "sqlite+pysqlite"):
        raise InputError("fpstore works with sqlite:// and postgresql:// URLs only")
    pool = sqlalchemy.StaticPool if url.database in (None, "", ":memory:") else sqlalchemy.QueuePool
    # A short wait, repeated, lets a signal through.
    engine = sqlalchemy.create_engine(
        url, poolclass=pool, connect_args={"timeout": 2, "check_same_thread": False}
    )
    sqlalchemy.event.listen(engine, "connect", lambda driver, _: driver.execute("PRAGMA cache_size = -65536"))
    return _described(engine)


def _libpq_url(text: str) -> str:
    """libpq would take part of a password with a bare / or @ for the host, and show it in its errors."""
    rest = _POSTGRESQL_SCHEME.sub("", text, 1)
    if found := re.match(r"([^:/@?]*:)(?!\d+[/,?].*=)([^@]*)(?=@)", rest):
        rest = found[1] + quote(unquote(found[2]), safe="") + rest[found.end() :]
    if rest.partition("?")[0].count("@") > 1:
        raise InputError("an @ in the URL's user name, password or database must be written as %40")
    return f"postgresql://{rest}"


def _from_libpq(text: str) -> Address:
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    try:
        given: dict[str, Any] = conninfo_to_dict(text)
    except ProgrammingError:
        raise InputError(
            "libpq cannot read this connection string, or has no such option;"
            " if it is a file's name, write ./ before it"
        ) from None
    name = " ".join(
        f"{key}={given[key]}" for key in ("service", "host", "port", "dbname", "user") if key in given
    )
    engine = _postgresql_engine(URL.create("postgresql+psycopg"), given)
    return Address(engine, text, name or "PostgreSQL", [given[key] for key in _SECRETS if given.get(key)])


def _postgresql_engine(url: URL, given: dict[str, Any]) -> Engine:
    defaults = {name: value for name, value in _NETWORK_PATIENCE.items() if name not in url.query}
    ours = {"prepare_threshold": None, "client_encoding": "utf8", "fallback_application_name": "fpstore"}
    # We send BEGIN ourselves, together with the first statement.
    return sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT", connect_args=defaults | given | ours)
