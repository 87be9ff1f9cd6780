"""The Python client of the HTTP API."""

from scenekb.client.http import Client, MapClient

__all__ = ["Client", "MapClient"]
