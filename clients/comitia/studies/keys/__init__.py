"""The cryptography of a study: the owners' keys, the sealed secret and the pseudonyms."""
