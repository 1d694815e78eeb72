"""The stages of a run. Each module has its units of work, and a function that lists those still to do."""
