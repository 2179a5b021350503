"""Boots the board: puts its modules and built-in names in place, and runs its files."""

import builtins

from . import clock, compat, console
from .modules import gc, machine, micropython, os, select, sys, time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _print(*values: object, sep: str = " ", end: str = "\n", file: "Any" = sys.stdout) -> None:
    file.write(sep.join([str(value) for value in values]) + end)


def _input(prompt: str = "") -> str:
    sys.stdout.write(prompt)
    line = ""
    while not line.endswith("\n"):
        line += sys.stdin.read(1)
    return line[:-1]


def _install() -> None:
    names = {
        "_meter": clock.meter,
        "_spend": clock.spend,
        "const": micropython.const,
        "input": _input,
        "open": os.open_file,
        "print": _print,
        # Viper's types, for where it runs as plain Python.
        "ptr8": memoryview,
        "ptr16": memoryview,
        "ptr32": memoryview,
        "uint": int,
    }
    for name, value in names.items():
        setattr(builtins, name, value)
    modules = {}
    for module in (gc, machine, micropython, os, select, sys, time):
        name = module.__name__.split(".")[-1]
        modules[name] = modules["u" + name] = module
    compat.substitute_modules(modules)


def _run(path: str, scope: "dict[str, Any]") -> None:
    try:
        with os.open_file(path) as file:
            code = compile(file.read(), path, "exec")
        exec(code, scope)
    except BaseException as error:
        while micropython.heap_unlock():
            pass
        console.interrupt_byte = -1
        if not isinstance(error, SystemExit):
            sys.print_exception(error)


def boot() -> None:
    _install()
    scope = {"__name__": "__main__"}
    for path in ("boot.py", "main.py"):
        if path in os.listdir():
            console.interrupt_byte = 0x03
            _run(path, scope)
    console.interrupt_byte = -1
    while True:  # outputs stay as they were left, and time goes on
        console.read(1)
