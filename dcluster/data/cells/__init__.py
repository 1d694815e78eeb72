"""What a column's cells hold: numbers, dates, amounts, categories, vectors or gaps."""
