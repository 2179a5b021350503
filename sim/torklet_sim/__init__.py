"""The virtual board: an interpreter in lock-step with device models on MuJoCo."""
