"""Puts MicroPython and a bundle on a board."""

from torklet.flashing.install import Flashed, flash

__all__ = ["Flashed", "flash"]
