"""What runs inside the virtual board's process, on MicroPython or CPython alike.

The package is copied beside the board's files, so it uses relative imports only. Whatever the
firmware calls in a tick allocates nothing, and works while the heap is locked.
"""
