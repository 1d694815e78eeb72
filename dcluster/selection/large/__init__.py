"""Large data: the sample on which the choice is made, and the passes that label all rows."""
