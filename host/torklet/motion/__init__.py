"""Trajectories: from a table of keyframes to the frames that a board plays."""
