"""Coverage-guided fuzzing of our parsers. `python -m tests.fuzzing --help` tells how."""
