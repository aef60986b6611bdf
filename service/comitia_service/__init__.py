"""The Comitia service."""
