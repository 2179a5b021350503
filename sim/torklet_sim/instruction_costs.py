"""Estimates of the Cortex-M7 instructions that MicroPython spends on a piece of syntax.

Viper's weights follow the code that mpy-cross emits. Bytecode's are rougher: they are set so that
a float control law costs about 850 instructions per float operation, with its loads and stores.
"""

import ast
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Weights:
    local: int  # a local variable, a literal or a `const`
    lookup: int  # a global name or an attribute
    item: int
    operation: int
    float_operation: int  # allocates its result
    call: int
    argument: int
    container: int
    branch: int
    iteration: int
    assume_floats: bool = False  # syntax does not say what `a * b` multiplies


VIPER = Weights(
    local=1,
    lookup=70,
    item=4,
    operation=2,
    float_operation=350,
    call=110,
    argument=20,
    container=300,
    branch=3,
    iteration=10,
)
BYTECODE = Weights(
    local=18,
    lookup=90,
    item=110,
    operation=60,
    float_operation=350,
    call=220,
    argument=10,
    container=300,
    branch=30,
    iteration=120,
)
FLOAT_BYTECODE = replace(BYTECODE, assume_floats=True)

_ARITHMETIC = ast.Add | ast.Sub | ast.Mult | ast.Pow
_VIPER_CASTS = ("int", "uint", "bool", "ptr8", "ptr16", "ptr32")


def cost(node: ast.AST, weights: Weights) -> int:
    """One evaluation of an expression or a simple statement, without what it calls."""
    match node:
        case ast.Constant() | ast.Name():
            return weights.local
        case ast.Lambda() | ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return weights.container + weights.call  # their bodies are charged as they run
        case ast.Call(ast.Name(name), [value]) if weights is VIPER and name in _VIPER_CASTS:
            return cost(value, weights)
        case ast.AnnAssign(target, _, value):
            return cost(target, weights) + cost(value, weights) if value else 0
        case ast.IfExp(test, body, orelse):
            return (
                weights.branch
                + cost(test, weights)
                + max(cost(body, weights), cost(orelse, weights))
            )
    inner = sum(cost(child, weights) for child in ast.iter_child_nodes(node))
    return inner + _own_cost(node, weights)


def _own_cost(node: ast.AST, weights: Weights) -> int:
    match node:
        case ast.Attribute():
            return weights.lookup
        case ast.Subscript():
            return weights.item
        case ast.Call(function, arguments, keywords):
            lookup = weights.lookup if isinstance(function, ast.Name) else 0
            return lookup + weights.call + weights.argument * (len(arguments) + len(keywords))
        case ast.BinOp(left, operator, right):
            return _operation_cost(operator, (left, right), weights)
        case ast.AugAssign(target, operator, value):
            return cost(target, weights) + _operation_cost(operator, (value,), weights)
        case ast.Compare(_, operators):
            return weights.operation * len(operators)
        case ast.UnaryOp():
            return weights.operation
        case ast.BoolOp(_, values):
            return weights.branch * (len(values) - 1)
        case ast.List() | ast.Dict() | ast.Set() | ast.Slice() | ast.JoinedStr():
            return weights.container
        case ast.Return() | ast.Break() | ast.Continue():
            return weights.branch
    return 0


def _operation_cost(
    operator: ast.operator, operands: tuple[ast.expr, ...], weights: Weights
) -> int:
    literals = {type(operand.value) for operand in operands if isinstance(operand, ast.Constant)}
    is_count = int in literals and isinstance(operator, ast.Add | ast.Sub)
    is_float = (
        isinstance(operator, ast.Div)
        or float in literals
        or (weights.assume_floats and isinstance(operator, _ARITHMETIC) and not is_count)
    )
    return weights.float_operation if is_float else weights.operation
