"""The only code that talks to PostgreSQL and Neo4j."""
