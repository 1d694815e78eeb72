"""From the pool and the constraints to one clustering."""
