"""The reference robots. Each is an ordinary robot folder."""
