"""Moves the viper functions of ordinary CPython modules onto the emulated Cortex-M7.

    emulator = Emulator(modules)
    with emulator.running():
        robot.tick(1)

Objects, buffers and all that would be bytecode stay on CPython, so a run may go back and forth.
"""

import contextlib
import functools
import importlib
import inspect
import struct
from collections import Counter

from tests.m7.charges import charge
from tests.m7.compiler import RUNTIME_TABLE, compile_module
from tests.m7.processor import LR, PC, SP, Processor
from tests.m7.runtime import Allocation, Runtime
from torklet_sim.loader import firmware_sources

# Places in mp_fun_table, after None, False and True. The rest build objects, or viper has no use
# for them.
_ENTRIES = {
    3: "from_object",
    4: "to_object",
    5: "swap_globals",
    7: "load_global",
    9: "load_attribute",
    10: "load_method",
    13: "store_global",
    14: "store_attribute",
    15: "subscript",
    16: "is_true",
    17: "unary",
    18: "binary",
    27: "call_function",
    28: "call_method",
    30: "start_iterating",
    31: "iterate",
    32: "push_handler",
    33: "pop_handler",
    34: "throw",
    39: "unpack",
    42: "delete_global",
    46: "floor_divide",
    47: "modulo",
}
_TABLE_SIZE = 50


class Emulator:
    def __init__(self, modules):
        # By the viper function that spent them, without those that it called.
        self.executed, self.charged = Counter(), Counter()
        self._processor = processor = Processor()
        self._runtime = runtime = Runtime(processor)
        runtime.globals = runtime.wrap({})
        self._function = self._pending = None
        self._handlers = []  # of the function that is running
        table = [runtime.wrap(each) for each in (None, False, True)]
        table += [processor.trap(self._entry(index)) for index in range(3, _TABLE_SIZE)]
        self._table = self._store_words(table)
        self._return = processor.trap(self._stop)
        self._calls, self.names = {}, []
        for module in modules:
            self._load(module)

    @contextlib.contextmanager
    def running(self):
        """Swaps the functions' code, since bound methods and imports already refer to them."""
        originals = {function: function.__code__ for function in self._calls}
        for function, call in self._calls.items():
            function.__code__, function.__kwdefaults__ = _redirect.__code__, {"call": call}
        try:
            yield
        finally:
            for function, code in originals.items():
                function.__code__, function.__kwdefaults__ = code, None

    def _load(self, module):
        source = inspect.getsource(module)
        if "@micropython.viper" not in source:
            return
        compiled, runtime = compile_module(source), self._runtime
        qstrs = range(len(runtime.names), len(runtime.names) + len(compiled.names))
        runtime.names += compiled.names
        names = self._processor.store(struct.pack(f"<{len(qstrs)}H", *qstrs))
        constants = self._store_words([self._constant(each) for each in compiled.constants])
        context = self._store_words([0, runtime.wrap(vars(module)), names, constants])
        function_object = self._store_words([0, context])
        functions = {each.__code__.co_firstlineno: each for each in _functions_of(module)}
        for line, code in compiled.machine_code.items():
            function = functions[line]
            name = f"{module.__name__}.{function.__qualname__}"
            self.names.append(name)
            address = self._processor.load(code)
            self._calls[function] = functools.partial(self._call, name, address, function_object)

    def _constant(self, value):
        if value is RUNTIME_TABLE:
            return self._table
        return self._runtime.wrap(_BigLiteral(value) if type(value) is int else value)

    def _store_words(self, words):
        return self._processor.store(struct.pack(f"<{len(words)}I", *words))

    def _call(self, name, address, function_object, *arguments):
        processor, runtime, registers = self._processor, self._runtime, self._processor.registers
        saved = (bytes(registers), self._handlers, runtime.globals)
        caller = self._account_to(name)
        try:
            self._handlers = []
            registers[SP] -= 8 * len(arguments)
            stacked = processor.words(registers[SP], len(arguments))
            for index, argument in enumerate(arguments):
                stacked[index] = runtime.wrap(argument)
            registers[0], registers[1], registers[2] = function_object, len(arguments), 0
            registers[3], registers[LR], registers[PC] = registers[SP], self._return, address
            self._run()
            return runtime.unwrap(registers[0])
        except Allocation as error:
            error.add_note(f"in {name}")
            raise
        finally:
            self._account_to(caller)
            registers.cast("B")[:], self._handlers, runtime.globals = saved

    def _account_to(self, function):
        last, self._function = self._function, function
        if last:
            self.executed[last] += self._processor.instructions
        self._processor.instructions = 0
        return last

    def _run(self):
        """Calls and exceptions are dealt with here, between runs of the processor."""
        registers = self._processor.registers
        while True:
            self._processor.run()
            pending, self._pending = self._pending, None
            if pending is None:
                return
            try:
                registers[0], registers[PC] = pending(), registers[LR]
            except Exception as error:
                if not self._handlers:
                    raise
                registers.cast("B")[:] = self._handlers.pop()
                self._processor.words(registers[0], 2)[1] = self._runtime.wrap(error)
                registers[0] = 1

    def _stop(self, pending=None):
        self._pending = pending
        self._processor.registers[PC] = self._processor.exit

    def _entry(self, index):
        if index not in _ENTRIES:
            error = Allocation(f"entry {index} of mp_fun_table builds an object, or is a misuse")
            return functools.partial(self._stop, functools.partial(_raise, error))
        name, registers = _ENTRIES[index], self._processor.registers
        serve = getattr(self._runtime, name, None) or getattr(self, f"_{name}")
        may_run_viper = name.startswith("call_")

        def handle():
            arguments = registers[0], registers[1], registers[2]
            self.charged[self._function] += charge(name, arguments[1])
            if may_run_viper:
                self._stop(functools.partial(serve, *arguments))
                return
            registers[PC] = registers[LR]
            try:
                registers[0] = (serve(*arguments) or 0) & 0xFFFF_FFFF
            except BaseException as error:
                self._stop(functools.partial(_raise, error))

        return handle

    def _push_handler(self, *_):
        self._handlers.append(bytes(self._processor.registers))

    def _pop_handler(self, *_):
        self._handlers.pop()


class _BigLiteral(int):
    """Boxed when its module was loaded, so using it allocates nothing."""


def _redirect(*arguments, call):
    return call(*arguments)


def _raise(error):
    raise error


def _functions_of(module):
    classes = [each for each in vars(module).values() if inspect.isclass(each)]
    for scope in (module, *classes):
        for member in map(inspect.unwrap, filter(callable, vars(scope).values())):
            if inspect.isfunction(member) and member.__module__ == module.__name__:
                yield member


@functools.cache
def firmware_emulator():
    """With every module of the firmware and the protocol, but for those that need `machine`."""
    paths = [path.removeprefix("lib/") for path in firmware_sources() if "/boards/" not in path]
    names = [path.removesuffix(".py").removesuffix("/__init__") for path in paths]
    return Emulator(importlib.import_module(name.replace("/", ".")) for name in names)
