import struct


class Model:
    def __init__(self, part):
        self.part = part

    def transfer(self, written, count):
        return struct.pack(">h", round(self.part.options["celsius"] * 256))
