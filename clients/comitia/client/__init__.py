"""The HTTP client. Ids and names stay here: the service is sent integer codes."""
