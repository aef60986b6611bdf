"""From an arranged table to integer label codes."""
