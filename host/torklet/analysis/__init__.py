"""Work on recorded data."""
