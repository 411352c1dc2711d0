"""A store's contents in a SQLite file. The database and a snapshot have this one format."""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from kubeling.api.codec import encode
from kubeling.api.objects import key_of
from kubeling.storage.database import Database, read_entries
from kubeling.storage.records import StorageError, read_object, record_key
from kubeling.storage.store import Contents, LogEntry

REVISION, PROBE, _LOG = "#revision", "#probe", "#log/"

LogRow = tuple[str, int]
"""A row's key, and the revision of its last entry."""

_BATCH = 1000


def log_row(entries: Sequence[tuple[int, LogEntry]]) -> LogRow:
    return f"{_LOG}{entries[-1][0]:020}", entries[-1][0]


def parse(entries: Iterable[tuple[str, bytes]], path: Path) -> tuple[Contents, list[LogRow]]:
    objects, log, rows, revision = [], [], [], 0
    for key, value in entries:
        try:
            if key == REVISION:
                revision = int(value)
            elif key.startswith(_LOG):
                log += msgspec.json.decode(value, type=list[tuple[int, LogEntry]])
                rows.append((key, log[-1][0]))
            elif key != PROBE:
                objects.append((key.partition("/")[0], read_object(value)))
        except ValueError as error:
            raise StorageError(f"cannot read {path}: it is damaged: {key}: {error}") from None
    if objects and not revision:
        raise StorageError(f"cannot read {path}: it is damaged: it has objects and no revision")
    return Contents(objects, revision, log), rows


def read_snapshot(path: Path) -> Contents:
    contents, _ = parse(read_entries(path), path)
    if not contents.revision:
        raise StorageError(f"cannot read {path}: it holds no cluster")
    return contents


def write_snapshot(path: Path, contents: Contents) -> None:
    """To a new file."""
    objects, revision, log = contents
    with contextlib.closing(Database(path)) as database:
        for start in range(0, len(objects), _BATCH):
            batch = objects[start : start + _BATCH]
            database.write({record_key(table, *key_of(obj)): encode(obj) for table, obj in batch})
        database.write({REVISION: b"%d" % revision} | ({log_row(log)[0]: encode(log)} if log else {}))
        database.empty_journal()
