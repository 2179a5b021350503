"""Measures what a robot's parts get wrong, and writes it into the robot folder."""
