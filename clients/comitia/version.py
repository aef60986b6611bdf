"""The release number, shared by the client and the service."""

VERSION = "0.2.0"
