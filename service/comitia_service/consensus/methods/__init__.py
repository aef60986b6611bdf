"""One module a consensus function. Each is given a clean, complete sample and returns labels."""
