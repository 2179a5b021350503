"""The firmware's files that one robot needs."""

import ast
from collections.abc import Iterable, Iterator
from functools import lru_cache

from torklet_sim.loader import firmware_sources

_DRIVERS = "lib/torklet_firmware/drivers/"
_USER = "lib/torklet_firmware/user/"
_INTEGRITY = "lib/torklet_firmware/integrity.py"  # flashing puts it into main.py


def needed_sources(modules: Iterable[str], has_user_code: bool) -> dict[str, bytes]:
    """The core, and the drivers that `modules` or their imports name."""
    sources = firmware_sources()
    optional = (_DRIVERS, _INTEGRITY) if has_user_code else (_DRIVERS, _INTEGRITY, _USER)
    needed = {path for path in sources if not path.startswith(optional)}
    waiting = [f"{_DRIVERS}__init__.py", *map(_path, modules)]
    while waiting:
        if (path := waiting.pop()) in sources and path not in needed:
            needed.add(path)
            waiting += map(_path, _imports(sources[path]))
    return {path: source for path, source in sources.items() if path in needed}


def _path(module: str) -> str:
    return f"lib/{module.replace('.', '/')}.py"


@lru_cache(maxsize=256)  # a sweep builds a bundle for every design
def _imports(source: bytes) -> tuple[str, ...]:
    return tuple(_find_imports(source))


def _find_imports(source: bytes) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            package = "torklet_firmware.drivers" if node.level else ""
            module = ".".join(filter(None, (package, node.module)))
            yield from (module, *(f"{module}.{name.name}" for name in node.names))
