"""A thumb on a rail, which pinches cloth against a plate."""
