"""All that involves an LLM. None of it runs unless the settings name one."""
