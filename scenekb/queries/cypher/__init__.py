"""Read-only Cypher from users and language models."""

from scenekb.queries.cypher.run import CypherResult, run_cypher

__all__ = ["CypherResult", "run_cypher"]
