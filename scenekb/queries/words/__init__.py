"""From plain words to a typed query, with no LLM."""
