"""Methods that optimise several objectives, or combine several clusterings."""
