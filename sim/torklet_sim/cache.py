"""What is kept between runs, in the user's cache folder."""

import contextlib
import hashlib
import os
import shutil
import sys
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path

import platformdirs

_DIGEST_BYTES = hashlib.sha256().digest_size
_SIMULATORS_KEPT = 4  # several environments may share the folder


def cache_folder() -> Path:
    return Path(os.environ.get("TORKLET_CACHE") or platformdirs.user_cache_dir("torklet"))


def remembered(question: bytes, work_out: Callable[[], bytes]) -> bytes:
    """The answer that this same simulator worked out before, if it is still there and whole."""
    path = cache_folder() / "prepared" / _own_digest()[:16] / hashlib.sha256(question).hexdigest()
    with contextlib.suppress(OSError):
        kept = path.read_bytes()
        if kept == _sealed(answer := kept[_DIGEST_BYTES:]):
            return answer
    answer = work_out()
    with contextlib.suppress(OSError):  # without a cache, runs only start more slowly
        if not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            _forget_old_simulators(path.parents[1])
        partial = path.with_name(f"partial-{uuid.uuid4()}")
        partial.write_bytes(_sealed(answer))
        partial.replace(path)
    return answer


def _forget_old_simulators(folder: Path) -> None:
    by_age = sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime, reverse=True)
    for old in by_age[_SIMULATORS_KEPT:]:
        shutil.rmtree(old, ignore_errors=True)


def _sealed(answer: bytes) -> bytes:
    return hashlib.sha256(answer).digest() + answer


@cache
def _own_digest() -> str:
    sources = map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(sys.version.encode() + b"".join(sources)).hexdigest()
