"""The clusters that a person keeps: the choice with their edits, its numbers, and its levels."""
