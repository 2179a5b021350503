"""The wire protocol. Runs on the board and on the host."""
