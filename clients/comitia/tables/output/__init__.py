"""Results and committees as tables, and tables as files."""
