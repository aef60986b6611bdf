"""Committees made where the data is: one module a generator, and `make.make_committee`."""
