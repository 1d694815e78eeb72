"""Tables and matrices that no process holds whole."""
