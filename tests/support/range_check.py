"""Runs viper kernels on CPython, and fails wherever a 32-bit board would get another result.

    with range_checked() as load:
        attitude = load("torklet_firmware.attitude")

`load` gives private copies of the board's modules, and of all that they import from the board's
packages. The modules in `sys.modules` stay as they are.
"""

import ast
import builtins
import contextlib
import functools
import importlib.machinery
import importlib.util
import operator
import types
from pathlib import Path

BOARD_PACKAGES = ("torklet_firmware", "torklet_protocol")
WORD = range(-(2**31), 2**31)
SMALL_INT = range(-(2**30), 2**30)  # what a board passes around without allocating
STORABLE = {"ptr8": range(256), "ptr32": WORD}


class RangeError(AssertionError):
    """A kernel did something that works on a PC but not on a board."""


def _word(value, where):
    if type(value) is int and not -0x80000000 <= value <= 0x7FFFFFFF:
        raise RangeError(f"{where}: {value} leaves 32 bits")
    return value


def _small(value, where):
    if type(value) is int and not -0x40000000 <= value < 0x40000000:
        raise RangeError(f"{where}: {value} is beyond ±2**30, so a board would allocate it")
    return value


def _shift(count, where):
    if not 0 <= count <= 31:
        raise RangeError(f"{where}: shift by {count}")
    return count


def _index(pointer, index, where):
    if not 0 <= index < len(pointer):
        raise RangeError(f"{where}: index {index} is outside 0..{len(pointer) - 1}")
    return index


def _stored(value, kind, where):
    if operator.index(value) not in STORABLE[kind]:
        raise RangeError(f"{where}: {value} does not fit a {kind}")
    return value


CHECKS = {f"_check{check.__name__}": check for check in (_word, _small, _shift, _index, _stored)}


class _Kernel(ast.NodeTransformer):
    """Wraps each operation of one viper function in its check."""

    def __init__(self, filename, function, constants):
        self.filename = filename
        self.constants = constants
        self.pointers = {
            argument.arg: kind
            for argument in function.args.args
            if (kind := getattr(argument.annotation, "id", None)) in STORABLE
        }
        for node in ast.walk(function):
            if isinstance(node, ast.Assign) and (kind := self.kind_of(node.value)):
                self.pointers.update({target.id: kind for target in node.targets})

    def kind_of(self, node):
        """Which pointer an expression is, by name or by cast; None if it is not one."""
        match node:
            case ast.Name(name):
                return self.pointers.get(name)
            case ast.Call(ast.Name(kind)) if kind in STORABLE:
                return kind
        return None

    def check(self, name, node, *arguments):
        where = ast.Constant(f"{self.filename}:{node.lineno}")
        call = ast.Call(ast.Name(f"_check_{name}", ast.Load()), [*arguments, where], [])
        return ast.copy_location(call, node)

    def pointer_kind(self, node):
        return self.kind_of(node.value) if isinstance(node, ast.Subscript) else None

    def visit(self, node):
        # The compiler folds constant expressions, and only their result becomes a literal.
        value = _fold(node, self.constants)
        if value is None:
            return super().visit(node)
        literal = ast.copy_location(ast.Constant(value), node)
        return literal if value in SMALL_INT else self.check("small", node, literal)

    def visit_FunctionDef(self, node):
        entry = [
            ast.Expr(self.check("small", node, ast.Name(argument.arg, ast.Load())))
            for argument in node.args.args
            if argument.arg not in self.pointers
        ]
        node.body = entry + [self.visit(statement) for statement in node.body]
        return node

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if isinstance(node.op, ast.LShift | ast.RShift):
            node.right = self.check("shift", node, node.right)
        return self.check("word", node, node)

    def visit_UnaryOp(self, node):
        return self.check("word", node, self.generic_visit(node))

    def visit_Subscript(self, node):
        self.generic_visit(node)
        if self.pointer_kind(node):
            node.slice = self.check("index", node, node.value, node.slice)
        return node

    def visit_Assign(self, node):
        self.generic_visit(node)
        for target in node.targets:
            if kind := self.pointer_kind(target):
                node.value = self.check("stored", node, node.value, ast.Constant(kind))
            elif isinstance(target, ast.Attribute | ast.Subscript):
                node.value = self.check("small", node, node.value)
        return node

    def visit_AugAssign(self, node):
        current = ast.parse(ast.unparse(node.target), mode="eval").body
        value = ast.BinOp(current, node.op, node.value)
        for part in (value, *ast.walk(current)):
            ast.copy_location(part, node)
        return self.visit(ast.copy_location(ast.Assign([node.target], value), node))

    def visit_Call(self, node):
        self.generic_visit(node)
        if getattr(node.func, "id", None) not in ("int", "range"):  # these two stay native
            node.args = [self.check("small", node, argument) for argument in node.args]
        return node

    def visit_Return(self, node):
        if self.generic_visit(node).value:
            node.value = self.check("small", node, node.value)
        return node


def _fold(node, constants):
    """The value of an integer expression of literals and `const`s; None for anything else."""
    if not isinstance(node, ast.expr):
        return None
    for part in ast.walk(node):
        if not (
            isinstance(part, ast.BinOp | ast.UnaryOp | ast.operator | ast.unaryop | ast.Load)
            or (isinstance(part, ast.Constant) and type(part.value) is int)
            or (isinstance(part, ast.Name) and part.id in constants)
        ):
            return None
    value = eval(ast.unparse(node), {}, constants)
    return value if type(value) is int else None


@functools.cache
def compile_checked(source, filename):
    """The code of a module with checks in its viper functions. Run it with CHECKS in scope."""
    tree = ast.parse(source, filename)
    constants = {}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("const"), [argument])):
                if (value := _fold(argument, constants)) is not None:
                    constants[name] = value
    for node in list(ast.walk(tree)):
        decorators = node.decorator_list if isinstance(node, ast.FunctionDef) else []
        if "micropython.viper" in map(ast.unparse, decorators):
            _Kernel(filename, node, constants).visit(node)
    return compile(ast.fix_missing_locations(tree), filename, "exec")


class _Importer:
    """Imports checked copies of some packages into a table of its own."""

    def __init__(self, packages):
        self.packages = packages
        self.modules = {}

    def load(self, name):
        parent_name, _, child = name.rpartition(".")
        parent = self.load(parent_name) if parent_name else None
        if name in self.modules:
            return self.modules[name]
        spec = self.find(name)
        if spec is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        module = self.modules[name] = types.ModuleType(name)
        module.__dict__.update(CHECKS, __file__=spec.origin, __package__=spec.parent)
        module.__builtins__ = {**vars(builtins), "__import__": self.import_hook}
        if spec.submodule_search_locations:
            module.__path__ = spec.submodule_search_locations
        source = Path(spec.origin).read_text(encoding="utf-8")
        exec(compile_checked(source, spec.origin), module.__dict__)
        if parent:
            setattr(parent, child, module)
        return module

    def find(self, name):
        parent = self.modules.get(name.rpartition(".")[0])
        if parent is None:
            return importlib.util.find_spec(name)
        return importlib.machinery.PathFinder.find_spec(name, getattr(parent, "__path__", []))

    def import_hook(self, name, globals=None, locals=None, fromlist=(), level=0):
        if level:
            name = importlib.util.resolve_name("." * level + name, globals["__package__"])
        top = name.partition(".")[0]
        if top not in self.packages:
            return __import__(name, globals, locals, fromlist)
        module = self.load(name)
        for item in fromlist or ():
            if not hasattr(module, item) and self.find(f"{name}.{item}"):
                self.load(f"{name}.{item}")
        return module if fromlist else self.load(top)


@contextlib.contextmanager
def range_checked(packages=BOARD_PACKAGES):
    """Yields a function that imports a checked copy of a module, by its full name."""
    yield _Importer(packages).load
