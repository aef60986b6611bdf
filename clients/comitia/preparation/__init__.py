"""From a table of features to the numbers that a committee clusters."""
