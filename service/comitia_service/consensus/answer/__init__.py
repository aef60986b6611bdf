"""Last stage: k, confidence, a label for every object, and the summary."""
