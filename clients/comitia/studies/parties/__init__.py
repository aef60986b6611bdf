"""The coordinator and the owners of a study, and the files that each of them holds."""
