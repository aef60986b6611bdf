"""From features to findings."""
