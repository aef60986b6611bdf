"""The report's figures, one a module. Each is an SVG that also stands alone."""
