"""What viper code asks of MicroPython's runtime, answered with CPython's objects.

Each public method of `Runtime` from `from_object` on is an entry of mp_fun_table
(py/nativeglue.h). It takes and returns machine words.
"""

import builtins
import operator

NULL = 0
_SENTINEL = 4
_OBJECT, _BOOL, _INT, _UINT = range(4)  # viper's types; the pointers follow
_SMALL_INTS = range(-(2**30), 2**30)

_UNARY = (operator.pos, operator.neg, operator.invert, operator.not_)
_ARITHMETIC = "or_ xor and_ lshift rshift add sub mul matmul floordiv truediv mod pow"
_BINARY = (
    *(operator.lt, operator.gt, operator.eq, operator.le, operator.ge, operator.ne),
    lambda item, container: item in container,
    operator.is_,
    isinstance,
    *[getattr(operator, name) for name in _ARITHMETIC.split()] * 2,  # in place, and not
)


class Allocation(BaseException):
    """A board would have used its heap. No `except` in the firmware hides this."""


def signed(word):
    return (word ^ 0x8000_0000) - 0x8000_0000


class Runtime:
    def __init__(self, processor):
        self.names = []  # by qstr
        self.globals = NULL
        self._processor = processor
        self._objects = [None, None]  # NULL and the sentinel
        self._handles, self._pointers, self._iterators = {}, {}, {}

    def wrap(self, value):
        """An object's word on a 32-bit board."""
        if type(value) is int:
            if value not in _SMALL_INTS:
                raise Allocation(f"{value} is beyond ±2**30, so a board would box it")
            return (value << 1 | 1) & 0xFFFF_FFFF
        if id(value) not in self._handles:
            self._handles[id(value)] = len(self._objects) << 2
            self._objects.append(value)
        return self._handles[id(value)]

    def unwrap(self, word):
        if word & 1:
            return signed(word) >> 1
        return self.names[word >> 3] if word & 2 else self._objects[word >> 2]

    def from_object(self, word, kind, _):
        if kind == _OBJECT:
            return word
        if kind == _BOOL:
            return self.is_true(word)
        if kind in (_INT, _UINT) or word & 1:
            return operator.index(self.unwrap(word))
        if word not in self._pointers:
            self._pointers[word] = self._processor.share(self.unwrap(word))
        return self._pointers[word]

    def to_object(self, word, kind, _):
        if kind == _OBJECT:
            return word
        return self.wrap(bool(word) if kind == _BOOL else signed(word) if kind == _INT else word)

    def swap_globals(self, new, *_):
        if new in (NULL, self.globals):
            return NULL
        old, self.globals = self.globals, new
        return old

    def load_global(self, name, *_):
        scope, name = self.unwrap(self.globals), self.names[name]
        return self.wrap(scope[name] if name in scope else getattr(builtins, name))

    def store_global(self, name, value, _):
        self.unwrap(self.globals)[self.names[name]] = self.unwrap(value)

    def delete_global(self, name, *_):
        del self.unwrap(self.globals)[self.names[name]]

    def load_attribute(self, owner, name, _):
        return self.wrap(getattr(self.unwrap(owner), self.names[name]))

    def load_method(self, owner, name, result):
        method, result = getattr(self.unwrap(owner), self.names[name]), self._words(result, 2)
        is_bound = hasattr(method, "__func__")
        result[0] = self.wrap(method.__func__ if is_bound else method)
        result[1] = self.wrap(method.__self__) if is_bound else NULL

    def store_attribute(self, owner, name, value):
        setattr(self.unwrap(owner), self.names[name], self.unwrap(value))

    def subscript(self, owner, index, value):
        if value == _SENTINEL:
            return self.wrap(self.unwrap(owner)[self.unwrap(index)])
        self.unwrap(owner)[self.unwrap(index)] = self.unwrap(value)
        return NULL

    def is_true(self, word, *_):
        return int(bool(self.unwrap(word)))

    def unary(self, operation, word, _):
        return self.wrap(_UNARY[operation](self.unwrap(word)))

    def binary(self, operation, left, right):
        return self.wrap(_BINARY[operation](self.unwrap(left), self.unwrap(right)))

    def call_function(self, function, counts, at):
        count, keywords = counts & 0xFF, counts >> 8
        values = [self.unwrap(word) for word in self._words(at, count + 2 * keywords)]
        named = dict(zip(values[count::2], values[count + 1 :: 2]))
        return self.wrap(self.unwrap(function)(*values[:count], **named))

    def call_method(self, count, keywords, at):
        function, owner = self._words(at, 2)
        if owner == NULL:
            return self.call_function(function, keywords << 8 | count, at + 8)
        return self.call_function(function, keywords << 8 | count + 1, at + 4)

    def start_iterating(self, word, place, _):
        self._iterators[place] = map(self.wrap, self.unwrap(word))

    def iterate(self, place, *_):
        return next(self._iterators[place], NULL)

    def throw(self, word, *_):
        if word != NULL and self.unwrap(word) is not None:  # a `finally` with nothing to raise
            raise self.unwrap(word)

    def unpack(self, word, count, result):
        items, result = self.unwrap(word), self._words(result, count)
        for index, item in zip(range(count), reversed(items), strict=True):
            result[index] = self.wrap(item)

    def floor_divide(self, dividend, divisor, _):
        return signed(dividend) // signed(divisor)

    def modulo(self, dividend, divisor, _):
        return signed(dividend) % signed(divisor)

    def _words(self, address, count):
        return self._processor.words(address, count) if count else ()
