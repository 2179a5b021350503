"""A robot folder: its settings, model and trajectories."""
