"""First stage: code and check the labels, find the cells, and sample them."""
