"""Consensus functions, scores and confidence. Arrays in, arrays out."""
