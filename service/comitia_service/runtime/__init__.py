"""What a running service needs from its machine: folders, sockets, logs and certificates."""
