"""Driving a board: the scripting interface, recording, and whole runs."""
