"""The names that viper code uses, so that one source runs with and without the viper emitter.

MicroPython's compiler knows `const`, `@micropython.viper` and the pointer types by their spelling
and never looks them up. Everywhere else they do nothing, and a kernel indexes the array itself.
The results agree bit for bit as long as a kernel keeps to these rules:

- Pointers arrive as arguments: `ptr32` for an `array("i")` or a view of one, `ptr8` for bytes.
- No intermediate value leaves 32 signed bits, and a byte is masked before it is stored.
- Literals, integer arguments and results stay within ±2**30; a board allocates beyond that.
- Offsets are `const`s of the kernel's own module; only those are folded into the machine code.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable
    from typing import TypeAlias, TypeVar

    Function = TypeVar("Function", bound=Callable[..., object])
    ptr8: TypeAlias = bytearray | memoryview
    ptr32: TypeAlias = array[int] | memoryview
else:
    ptr8 = ptr32 = memoryview


def const(value: int) -> int:
    return value


class micropython:
    @staticmethod
    def viper(function: "Function") -> "Function":
        return function
