"""A store in an S3 bucket, read through a local mirror and written with no lock."""
