"""The experiments of the two papers, rerun through the client and the service."""
