"""Makes source count the instructions that a board would spend on it.

Each straight run of statements adds its estimated cost to one counter, and the board's clock turns
the count into time. The estimate comes from the syntax alone, so it repeats exactly and is the
same on every interpreter. The guest provides two built-in names:

- `_meter`, an array whose first item is the counter.
- `_spend(n)`, which adds to the counter and lets the clock catch up now and then, so that a loop
  without end still takes simulated time. It returns None, and so can lead any expression.
"""

import ast
from collections.abc import Iterator

from torklet_sim.instruction_costs import BYTECODE, FLOAT_BYTECODE, VIPER, Weights, cost
from torklet_sim.source_edit import Function, SourceEditor, is_viper

VIPER_METER = "ptr32(_meter)"
_VIPER_LOOP_LIMIT = 1_000_000  # instructions, before a viper loop pays for a call to `_spend`
_CLOCK_CALLS = ("ticks_us", "ticks_ms", "sleep", "sleep_ms", "sleep_us")
_JUMPS = ast.Return | ast.Break | ast.Continue | ast.Raise


def add_meter(editor: SourceEditor, *, viper: bool, assume_floats: bool) -> None:
    """`viper` says whether the interpreter has that emitter; the counts do not depend on it."""
    bytecode = FLOAT_BYTECODE if assume_floats else BYTECODE
    _Meter(editor, viper, bytecode).block(editor.tree.body, bytecode)


class _Meter:
    def __init__(self, editor: SourceEditor, viper: bool, bytecode: Weights) -> None:
        self._editor = editor
        self._viper = viper
        self._bytecode = bytecode

    def block(
        self, statements: list[ast.stmt], weights: Weights, owed: int = 0, repeats: bool = False
    ) -> None:
        for run in _straight_runs(statements):
            owed += sum(_entry_cost(statement, weights) for statement in run)
            if self._charge(run, weights, owed, repeats):
                owed, repeats = 0, False
            for statement in run:
                self._descend(statement, weights)

    def _charge(self, run: list[ast.stmt], weights: Weights, owed: int, repeats: bool) -> bool:
        """Charge on a line that the run already has; a lone `for` or `try` offers none."""
        for statement in filter(_is_simple, run):
            if repeats and weights is not VIPER:
                self._editor.insert_before(statement, f"_spend({owed}); ")
            elif owed:
                self._editor.insert_before(statement, f"{self._counter(weights)} += {owed}; ")
            return True
        for statement in run:
            if isinstance(statement, ast.If):
                self._charge_in(statement.test, owed)
                return True
        return False

    def _charge_in(self, expression: ast.expr, instructions: int) -> None:
        self._editor.wrap(expression, f"(_spend({instructions}) or (", "))")

    def _counter(self, weights: Weights) -> str:
        return f"{VIPER_METER}[0]" if self._viper and weights is VIPER else "_meter[0]"

    def _descend(self, statement: ast.stmt, weights: Weights) -> None:
        match statement:
            case ast.FunctionDef("const") | ast.ClassDef("uint"):
                pass  # MicroPython's compiler folds it away, so it must be free on CPython too
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self.block(statement.body, VIPER if is_viper(statement) else self._bytecode)
            case ast.If():
                self._branches(statement, weights, 0)
            case ast.While(test, body, orelse):
                each_turn = weights.branch + cost(test, weights)
                if weights is VIPER:
                    in_time = f"{self._counter(weights)} < {_VIPER_LOOP_LIMIT} or not _spend(0)"
                    self._editor.wrap(test, f"({in_time}) and (", ")")
                    self.block(body, weights, each_turn)
                else:
                    self._charge_in(test, each_turn)
                    self.block(body, weights)
                self.block(orelse, weights)
            case ast.For(body=body, orelse=orelse):
                self.block(body, weights, weights.iteration, repeats=True)
                self.block(orelse, weights)
            case ast.Try(body, handlers, orelse, finalbody):
                for part in (body, *(handler.body for handler in handlers), orelse, finalbody):
                    self.block(part, weights)
            case ast.With(body=body) | ast.ClassDef(body=body):
                self.block(body, weights)
            case _ if weights is not VIPER:
                self._inner_bodies(statement)

    def _branches(self, statement: ast.If, weights: Weights, owed: int) -> None:
        """The tests of an `elif` chain are paid for by the branch that is taken."""
        self.block(statement.body, weights, owed)
        match statement.orelse:
            case [ast.If() as following]:
                self._branches(following, weights, owed + _entry_cost(following, weights))
            case orelse:
                self.block(orelse, weights, owed)

    def _inner_bodies(self, node: ast.AST) -> None:
        """Charge comprehensions per item, and lambdas per call."""
        weights = self._bytecode
        match node:
            case ast.Name() | ast.Constant():
                return
            case ast.JoinedStr():
                return  # Python 3.11 misplaces the nodes inside an f-string
            case (
                ast.ListComp(body)
                | ast.SetComp(body)
                | ast.GeneratorExp(body)
                | ast.DictComp(_, body)
            ):
                self._charge_in(body, weights.iteration + cost(body, weights))
            case ast.Lambda(_, body):
                self._charge_in(body, cost(body, weights))
        for child in ast.iter_child_nodes(node):
            self._inner_bodies(child)


def _is_simple(statement: ast.stmt) -> bool:
    """Whether another statement can stand before it on its line."""
    is_future = isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
    return not (hasattr(statement, "body") or isinstance(statement, ast.Match) or is_future)


def _entry_cost(statement: ast.stmt, weights: Weights) -> int:
    """What reaching a statement costs, without the blocks inside it."""
    match statement:
        case ast.If(test) | ast.While(test):
            return weights.branch + cost(test, weights)
        case ast.For(iter=ast.Call(ast.Name("range"), bounds)):  # compiled to a plain counter
            return weights.branch + sum(cost(bound, weights) for bound in bounds)
        case ast.For(iter=items):
            return weights.iteration + cost(items, weights)
        case ast.Expr(ast.Constant()):
            return 0
    return cost(statement, weights) if _is_simple(statement) else weights.branch


def _straight_runs(statements: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """Split after each statement that may leave the block, or that looks at the clock."""
    run: list[ast.stmt] = []
    for statement in statements:
        run.append(statement)
        if _may_jump(statement) or _uses_clock(statement):
            yield run
            run = []
    if run:
        yield run


def _may_jump(node: ast.AST) -> bool:
    if isinstance(node, ast.expr | Function):
        return False
    return isinstance(node, _JUMPS) or any(map(_may_jump, ast.iter_child_nodes(node)))


def _uses_clock(statement: ast.stmt) -> bool:
    if _is_simple(statement):
        for node in ast.walk(statement):
            match node:
                case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) if name in _CLOCK_CALLS:
                    return True
    return False
