"""The host's end of the protocol, from bytes up to a board that scripts can drive."""
