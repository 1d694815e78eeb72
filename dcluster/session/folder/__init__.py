"""The `out` folder of a session: its answers, its fits and its latest result."""
