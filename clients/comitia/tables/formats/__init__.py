"""One module a format. Each turns bytes or a frame into a grid, or into a matrix."""
