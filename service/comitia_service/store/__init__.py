"""What outlives a request: rows in SQL, and blobs in files or S3."""
