"""A NAO-sized humanoid that walks up slopes on its own sensors."""
