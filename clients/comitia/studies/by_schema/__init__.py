"""Owners with different objects and the same features, linked by a schema."""
