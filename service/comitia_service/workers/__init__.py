"""Warm worker processes, and the tasks that run in them."""
