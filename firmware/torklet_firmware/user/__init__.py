"""What serves the user's float code. Unlike the rest of the firmware, it may allocate."""
