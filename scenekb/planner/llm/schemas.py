"""JSON schemas in the plain form that every server and client of tools takes."""

from typing import Any

from pydantic import BaseModel

# Ollama drops the other keywords. In llama.cpp a pattern lets a string run on past its quote, and a long limit voids
# the whole grammar.
_KEPT = ("type", "description", "enum", "required")


def schema_of(form: type[BaseModel]) -> dict[str, Any]:
    """With no `$ref`, and short enough for a small context. What comes back is still checked against the whole form."""
    whole = form.model_json_schema()
    return _Inlining(whole.get("$defs", {})).plain(whole)


class _Inlining:
    def __init__(self, definitions: dict[str, Any]) -> None:
        self._definitions, self._shown = definitions, set[str]()

    def plain(self, schema: dict[str, Any]) -> dict[str, Any]:
        options = [option for option in schema.get("anyOf", [schema]) if option.get("type") != "null"]
        schema = schema | options[0]
        if name := schema.pop("$ref", "").rpartition("/")[2]:
            return self._defined(name, schema)
        plain = {key: schema[key] for key in _KEPT if key in schema}
        if "properties" in schema:
            plain["properties"] = {key: self.plain(each) for key, each in schema["properties"].items()}
        if schema.get("type") == "array":
            plain["items"] = self.plain(schema.get("items") or schema["prefixItems"][0])
        return plain

    def _defined(self, name: str, schema: dict[str, Any]) -> dict[str, Any]:
        """A form is spelled out once. After that it is named, with its first field, and is open to the others."""
        definition = self._definitions[name]
        said = f"{name}: {schema.get('description') or definition.get('description', '')}"
        if name in self._shown:
            first, field = next(iter(definition["properties"].items()))
            properties = {first: {"type": self.plain(field)["type"]}}
            return {
                "type": "object",
                "description": f"Another {said}",
                "properties": properties,
                "additionalProperties": True,
            }
        self._shown.add(name)
        return self.plain(definition | {"description": said})
