"""Turns a robot folder into the files that a board runs, real or virtual."""
