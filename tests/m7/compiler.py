"""Compiles a module for the Cortex-M7, and takes its viper functions out of the .mpy file.

The format is that of MicroPython's py/persistentcode.c, version 6.3.
"""

import ast
import functools
import io
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import mpy_cross

from torklet_sim.source_edit import is_viper

RUNTIME_TABLE = object()  # among the constants: where mp_fun_table belongs

_SINGLETONS = (RUNTIME_TABLE, None, False, True, ...)
_STR, _BYTES, _INT, _FLOAT, _COMPLEX, _TUPLE = range(5, 11)
_BYTECODE, _VIPER = 0, 2


@dataclass(frozen=True)
class Compiled:
    names: list  # the module's qstr table
    constants: list
    machine_code: dict  # of each viper function, by the line of its decorator


@functools.cache
def compile_module(source):
    tree = ast.parse(source)
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    lines = sorted(node.decorator_list[0].lineno for node in functions if is_viper(node))
    file = _MpyFile(source)
    code = dict(zip(lines, file.viper_code(), strict=True))
    built_in = _built_in_names(tree)
    return Compiled([built_in.get(name, name) for name in file.names], file.constants, code)


def _built_in_names(tree):
    """The file gives MicroPython's own names only by number; a list of names shows which."""
    names = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    names = sorted(names | {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)})
    listed = _MpyFile("\n".join(f"{name}()" for name in names)).names
    return dict(zip(listed[2:], names, strict=True))  # after the file's name and "<module>"


class _MpyFile:
    def __init__(self, source):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "module.py")
            path.write_text(source, encoding="utf-8")
            subprocess.run([mpy_cross.mpy_cross, "-march=armv7emdp", path], check=True)
            self._read = io.BytesIO(path.with_suffix(".mpy").read_bytes()).read
        assert self._read(4)[:2] == b"M\x06", "mpy-cross has a new format"
        names, constants = self._number(), self._number()
        self.names = [self._name() for _ in range(names)]
        self.constants = [self._constant() for _ in range(constants)]

    def viper_code(self):
        """Reads one function and those inside it, in the order of the source."""
        header = self._number()
        kind, code = header & 3, self._read(header >> 3)
        if kind != _BYTECODE:
            assert kind == _VIPER
            self._number()  # its flags
            yield code
        for _ in range(self._number() if header & 4 else 0):
            yield from self.viper_code()

    def _number(self):
        number = 0
        while True:
            [byte] = self._read(1)
            number = number << 7 | byte & 0x7F
            if byte < 0x80:
                return number

    def _name(self):
        header = self._number()
        return header >> 1 if header & 1 else self._read((header >> 1) + 1)[:-1].decode()

    def _constant(self):
        [kind] = self._read(1)
        if kind < _STR:
            return _SINGLETONS[kind]
        size = self._number()
        if kind == _TUPLE:
            return tuple(self._constant() for _ in range(size))
        if kind in (_STR, _BYTES):
            data = self._read(size + 1)[:-1]
            return data.decode() if kind == _STR else data
        return {_INT: int, _FLOAT: float, _COMPLEX: complex}[kind](self._read(size).decode())
