"""What the firmware gets when it imports `machine`, `time` and the rest."""
