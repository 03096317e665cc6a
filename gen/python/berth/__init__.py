"""The Python SDK of Berth. The API is in berth.v1."""
