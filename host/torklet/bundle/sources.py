"""The firmware's files that one robot needs."""

import ast
from collections.abc import Iterable, Iterator

from torklet_sim.loader import firmware_sources

_DRIVERS = "lib/torklet_firmware/drivers/"


def needed_sources(modules: Iterable[str]) -> dict[str, bytes]:
    """Everything but the drivers that neither `modules` nor their imports name."""
    sources = firmware_sources()
    needed = {path for path in sources if not path.startswith(_DRIVERS)}
    waiting = [f"{_DRIVERS}__init__.py", *map(_path, modules)]
    while waiting:
        if (path := waiting.pop()) in sources and path not in needed:
            needed.add(path)
            waiting += map(_path, _imports(sources[path]))
    return {path: source for path, source in sources.items() if path in needed}


def _path(module: str) -> str:
    return f"lib/{module.replace('.', '/')}.py"


def _imports(source: bytes) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            package = "torklet_firmware.drivers" if node.level else ""
            module = ".".join(filter(None, (package, node.module)))
            yield from (module, *(f"{module}.{name.name}" for name in node.names))
