"""From an arranged table to a matrix of numbers."""
