"""What a user has said about the rows: constraints, named groups and answers."""
