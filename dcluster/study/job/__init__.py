"""The job file: its schema, its entries and plug-ins, and reading and checking it."""
