"""The Python client of the HTTP API."""

from scenekb.client.calls.graph import Similar
from scenekb.client.http import Client
from scenekb.client.map_client import MapClient

__all__ = ["Client", "MapClient", "Similar"]
