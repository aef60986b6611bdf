"""Variables that describe the objects, such as a clinical table's. They never shape a cluster."""
