"""A Cortex-M7 in unicorn, which counts its instructions and shares buffers with the host."""

import ctypes
import mmap
import struct

import numpy as np
import unicorn
from unicorn import arm_const

# What `registers` holds whenever the host has control: r0 to r7, and then these.
SP, LR, PC = 8, 9, 10
_REGISTERS = 11

_CODE, _CODE_BYTES = 0x1000_0000, 1 << 20
_RAM, _RAM_BYTES = 0x2000_0000, 1 << 18
_SHARED = 0x3000_0000
_PAGE = 4096

# Viper leaves r11 alone, so that points at `registers` throughout.
# mov ip, sp; stm r11, {r0-r7, ip, lr}; b next
_SAVE = struct.pack("<4H", 0x46EC, 0xE88B, 0x50FF, 0xE7FF)
# ldm r11, {r0-r7, ip, lr}; mov sp, ip; ldr pc, [r11, #4 * PC]
_RESTORE = struct.pack("<5H", 0xE89B, 0x50FF, 0x46E5, 0xF8DB, 0xF000 | 4 * PC)


class Processor:
    def __init__(self):
        self.instructions = 0  # of loaded code; traps are free
        self._core = core = unicorn.Uc(
            unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS
        )
        core.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M7)
        core.mem_map(_CODE, _CODE_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self._ram = mmap.mmap(-1, _RAM_BYTES)
        self._map(_RAM, _host_address(self._ram), _RAM_BYTES)
        self._free_code, self._free_ram, self._free_shared = _CODE, _RAM, _SHARED
        self._traps, self._block_sizes, self._shared = {}, {}, {}

        registers = self.store(bytes(4 * _REGISTERS))
        core.reg_write(arm_const.UC_ARM_REG_R11, registers)
        self.registers = self.words(registers, _REGISTERS)
        self.registers[SP] = _RAM + _RAM_BYTES
        self._resume = self._load_uncounted(_RESTORE)
        self.exit = self._load_uncounted(_RESTORE)  # jumping here ends `run`
        core.hook_add(unicorn.UC_HOOK_BLOCK, self._enter_block)

    def run(self):
        """Go on from `registers`."""
        self._core.emu_start(self._resume, self.exit - 1)

    def load(self, code):
        """Returns the address to call."""
        address = self._free_code
        self._core.mem_write(address, code)
        self._free_code += len(code) + -len(code) % 4
        return address | 1

    def trap(self, handler):
        """The address of a function that calls `handler`, and goes on from `registers`."""
        self._free_code += -self._free_code % 32  # a block would be split at a page's end
        address = self._load_uncounted(_SAVE)
        self._traps[self.load(_RESTORE) - 1] = handler
        return address

    def store(self, data):
        address = self._free_ram
        self._ram[address - _RAM : address - _RAM + len(data)] = data
        self._free_ram += len(data) + -len(data) % 4
        return address

    def words(self, address, count):
        return memoryview(self._ram)[address - _RAM : address - _RAM + 4 * count].cast("I")

    def share(self, buffer):
        """The address at which the processor sees one of the host's buffers."""
        whole = memoryview(buffer).obj
        if id(whole) not in self._shared:
            start = _host_address(whole)
            size = (start % _PAGE + memoryview(whole).nbytes) // _PAGE * _PAGE + _PAGE
            first_page = start - start % _PAGE
            self._map(self._free_shared, first_page, size)
            self._shared[id(whole)] = (self._free_shared - first_page, whole)  # keeps it alive
            self._free_shared += size + _PAGE
        offset, _ = self._shared[id(whole)]
        return offset + _host_address(buffer if len(buffer) else whole)

    def _map(self, address, host_address, size):
        access = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
        self._core.mem_map_ptr(address, size, access, ctypes.c_void_p(host_address))

    def _load_uncounted(self, code):
        address = self.load(code)
        self._block_sizes[address - 1] = 0
        return address

    def _enter_block(self, core, address, size_bytes, _):
        if address in self._traps:
            self._traps[address]()
            return
        if address not in self._block_sizes:
            self._block_sizes[address] = _count_thumb(core.mem_read(address, size_bytes))
        self.instructions += self._block_sizes[address]


def _host_address(buffer):
    return np.frombuffer(buffer, np.uint8).ctypes.data


def _count_thumb(code):
    count = at = 0
    while at < len(code):
        at += 4 if code[at + 1] >= 0xE8 else 2
        count += 1
    return count
