"""Identifies a servo or a motor from recordings of it."""
