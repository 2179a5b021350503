"""Puts MicroPython and a bundle on a board."""
