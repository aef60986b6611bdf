"""Tables of labels or features to arrays, and back. The service reads uploads with the same code.

A table passes through these stages:

- `formats` turns bytes or a frame into a grid of named columns.
- `layout` looks at the grid and proposes options. All guessing is there.
- `arrangement` obeys the options, and leaves one row for each object.
- `labels` or `features` turns the values into numbers.

A message about an upload names rows and columns but never a value, because the service forwards the
message. Only `faults.py` and `labels/survey.py` add values, and only on the owner's machine.
"""
