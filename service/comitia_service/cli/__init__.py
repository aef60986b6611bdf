"""The `comitia-service` command."""
