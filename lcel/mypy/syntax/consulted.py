"""Keeping mypy's cache true when a module's errors depend on the text of another.

mypy checks a module again if the types of its imports change, but not if only a template or the
body of a node does. So the files that were read for a module are listed beside the cache.
"""

import json
from collections import defaultdict
from hashlib import sha256
from os import devnull
from pathlib import Path

from mypy.options import Options

_digests: dict[str, dict[str, str]] = defaultdict(dict)


def read(path: str, *, reader: str, options: Options) -> bytes:
    """The source of a file, on which the module `reader` depends from now on."""
    _digests[reader][path] = _digest(path)
    record(reader, options)
    return _source(path)


def record(reader: str, options: Options) -> None:
    listing = _listing(reader, options)
    if options.cache_dir != devnull and (reader in _digests or listing.exists()):
        listing.parent.mkdir(parents=True, exist_ok=True)
        listing.write_text(json.dumps(_digests[reader]))


def are_unchanged(reader: str, options: Options) -> bool:
    listing = _listing(reader, options)
    digests = json.loads(listing.read_text()) if listing.exists() else {}
    return all(_digest(path) == digest for path, digest in digests.items())


def _listing(reader: str, options: Options) -> Path:
    return Path(options.cache_dir, "lcel", f"{reader}.json")


def _source(path: str) -> bytes:
    return Path(path).read_bytes() if Path(path).exists() else b""


def _digest(path: str) -> str:
    return sha256(_source(path)).hexdigest()
