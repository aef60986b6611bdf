"""Label and feature tables to arrays and back. The service reads uploads with the same code.

Messages about an upload name rows and columns but never a cell's value, because the service
forwards them. Only `faults.py` and `survey.py` add values, and only on the owner's machine.
"""
