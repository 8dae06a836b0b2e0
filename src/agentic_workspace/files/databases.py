"""A SQLite database is up to four files, which make sense only together.

A write-ahead log that is put beside another version of its database corrupts it. So the files are copied at one moment,
and restored all or none.
"""

from pathlib import Path

from agentic_workspace.base.system.plain_files import open_plain

LOGS = ("-wal", "-journal")
SHARED_MEMORY = "-shm"
"""An index of the log, which SQLite builds again. It is never copied."""
ENDINGS = (*LOGS, SHARED_MEMORY)
_HEADER = b"SQLite format 3\0"


def main_name(name: str) -> str:
    """The database that `name` would belong to. For a name that ends like no log, that name itself."""
    return name.rpartition("-")[0] if name.endswith(ENDINGS) else name


def family(main: str) -> list[str]:
    return [main, *(main + ending for ending in ENDINGS)]


def holds_no_data(name: str, size: int) -> bool:
    """For a file beside a database. Merely opening the database makes such files."""
    return name.endswith(SHARED_MEMORY) or (name.endswith(LOGS) and not size)


def is_database(path: Path | str) -> bool:
    try:
        with open_plain(path) as file:
            return file.read(len(_HEADER)) == _HEADER
    except OSError:
        return False
