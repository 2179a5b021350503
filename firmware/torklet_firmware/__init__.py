"""The firmware: an integer core that runs on a board, real or virtual."""
