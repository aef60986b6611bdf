"""Owners who are linked by rows that several of them label: shared ids, or reference rows."""
