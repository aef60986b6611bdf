"""HTTP: thin routers over jobs, studies and the pool. This process does I/O only."""
