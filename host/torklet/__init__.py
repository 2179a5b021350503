"""Torklet on the host."""
