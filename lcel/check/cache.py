"""A cache that is used only if it is just as a finished run left it.

mypy saves a module's types and its errors apart, so a run that is cut short can leave new types
with old errors. So the cache is sealed with its checksum at the end of a run, and the seal is taken
off at the start of the next. A cache with no seal, or with a wrong one, is emptied.
"""

import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path

from lcel.check.environment import Environment, text_of

# What is raised when the disk is full, or the cache may not be written.
TROUBLE = (OSError, sqlite3.Error)
PATIENCE = 3600


def folder_for(environment: Environment, caches: Path) -> Path:
    """One cache for each environment, so that its libraries are read once."""
    identity = repr([environment.version, *map(str, environment.sites)])
    return caches.absolute() / sha256(identity.encode()).hexdigest()[:16]


@contextmanager
def opened(folder: Path) -> Iterator[Path]:
    """The folder for mypy to keep things in. Runs take turns."""
    store = folder / "store"
    seal = folder / "seal"
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder / "lock"):
        is_sound = text_of(seal) == _checksum(store)
        seal.unlink(missing_ok=True)
        if store.exists() and not is_sound:
            shutil.rmtree(store)
        yield store
        seal.write_text(_checksum(store))


@contextmanager
def _locked(file: Path) -> Iterator[None]:
    """The standard library's one lock that works on every system, and ends with its process."""
    if file.exists() and file.stat().st_size:  # Nothing is ever saved in it, so this is damage.
        file.write_bytes(b"")
    with closing(sqlite3.connect(file, timeout=PATIENCE)) as lock:
        lock.execute("PRAGMA journal_mode=OFF")
        lock.execute("BEGIN EXCLUSIVE")
        yield


def _checksum(store: Path) -> str:
    total = 0
    for file in sorted(filter(Path.is_file, store.rglob("*"))):
        total = zlib.crc32(bytes(file.relative_to(store)), total)
        with file.open("rb") as stream:
            while block := stream.read(2**20):
                total = zlib.crc32(block, total)
    return str(total)
