"""The coded committee, its cells, and the few passes that nearly everything is built from."""
