"""Leaving SQLite's -wal and -shm files writable for the application, when it runs under another account.

They get the database's permissions, but the owner and group of the process that makes them, unless
that is root.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from sqlalchemy import URL

from fpstore.model.errors import StoreError


def file_of_uri(url: URL) -> Path | None:
    """The file in a `file:` address. Even with mode=ro, SQLite makes WAL files and leaves them behind."""
    if "uri" not in url.query or url.query.get("immutable") == "1" or url.query.get("mode") == "memory":
        return None
    return Path(unquote(urlsplit(url.database or "").path) or ":memory:")


def share_wal_files(driver: Any, path: Path) -> None:
    """Call this before the connection first reads, and after it has switched to WAL mode."""
    if os.name != "posix" or os.geteuid() == 0 or not path.exists():
        return
    path, database = path.resolve(), path.stat()
    if (database.st_uid, database.st_gid) == (os.geteuid(), os.getegid()):
        return
    files = [Path(f"{path}-wal"), Path(f"{path}-shm")]
    would_make_them = not all(map(Path.exists, files)) and os.access(path.parent, os.W_OK, effective_ids=True)
    if would_make_them and not _owner_could_write(database):
        raise StoreError(
            f"{path.name} belongs to another account, which could not write this one's WAL files;"
            " run fpstore as the file's owner, or put both in the file's group and let that group write"
        )
    driver.execute("PRAGMA schema_version").fetchall()
    for file in files:
        # By name, since closing a file would drop this process's locks on it.
        with suppress(FileNotFoundError, PermissionError):
            os.chown(file, -1, database.st_gid)


def _owner_could_write(database: os.stat_result) -> bool:
    import pwd

    if database.st_uid in (0, os.geteuid()) or database.st_mode & stat.S_IWOTH:
        return True
    if not database.st_mode & stat.S_IWGRP or database.st_gid not in (os.getegid(), *os.getgroups()):
        return False
    try:
        owner = pwd.getpwuid(database.st_uid)
    except KeyError:
        # An account of another container, whose files have its own group.
        return True
    return database.st_gid in os.getgrouplist(owner.pw_name, owner.pw_gid)
