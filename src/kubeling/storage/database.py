"""The SQLite file: one table of keys and JSON values, changed a whole batch at a time."""

import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

APPLICATION_ID = int.from_bytes(b"kube")
FORMAT_VERSION = 1

_CREATE = f"""
    BEGIN;
    CREATE TABLE entries (key TEXT NOT NULL PRIMARY KEY, value BLOB NOT NULL);
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
_EMPTY_VALUE_DELETES = """
    CREATE TEMP TRIGGER deletion AFTER INSERT ON main.entries WHEN length(new.value) = 0
    BEGIN DELETE FROM entries WHERE key = new.key; END
"""
# A batch is one statement, because the writing thread must win the GIL back after every statement it runs.
_WRITE = """
    INSERT OR REPLACE INTO entries
    SELECT key, substr(?1, value >> 24, value & 0xffffff) FROM json_each(?2)
"""


class StorageError(Exception):
    """The file cannot be opened or written. The message names the cause."""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            path.touch(mode=0o600)
        self._connection = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            self._open()
        except (sqlite3.Error, StorageError) as error:
            self.close()
            busy = isinstance(error, sqlite3.Error) and error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            raise StorageError(f"cannot open {path}: {'another process is using it' if busy else error}") from None

    def _open(self) -> None:
        execute = self._connection.execute
        execute("PRAGMA locking_mode = EXCLUSIVE")
        application, version = (execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version"))
        is_new = not execute("SELECT 1 FROM sqlite_master").fetchone()
        if not is_new and application != APPLICATION_ID:
            raise StorageError("it is not a kubeling database")
        if version > FORMAT_VERSION:
            raise StorageError(f"its format is version {version}, and this kubeling reads up to {FORMAT_VERSION}")
        execute("PRAGMA journal_mode = WAL")
        execute("PRAGMA synchronous = FULL")
        if is_new:
            self._connection.executescript(_CREATE)
        execute(_EMPTY_VALUE_DELETES)

    def read(self) -> Iterator[tuple[str, bytes]]:
        try:
            yield from self._connection.execute("SELECT key, value FROM entries ORDER BY key")
        except sqlite3.Error as error:
            raise StorageError(f"cannot read {self.path}: {error}") from None

    def write(self, batch: Mapping[str, bytes]) -> None:
        """All or nothing, and synced. An empty value deletes its key; a value is under 16 MiB."""
        places, start = {}, 1
        for key, value in batch.items():
            places[key] = start << 24 | len(value)
            start += len(value)
        try:
            self._connection.execute(_WRITE, (b"".join(batch.values()), msgspec.json.encode(places).decode()))
        except sqlite3.Error as error:
            raise StorageError(f"cannot write {self.path}: {error}") from None

    def close(self) -> None:
        self._connection.close()
