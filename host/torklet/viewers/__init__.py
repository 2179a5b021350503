"""Ways to watch a run. Each has a process of its own, for which the run never waits.

`live`, `window` and `video` are the run's side; `programs` holds what they start.
"""
