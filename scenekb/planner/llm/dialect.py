"""How one endpoint wants to be asked. Servers differ, and each says how when it refuses a request."""

from dataclasses import dataclass
from typing import Any

from scenekb.planner.llm.replies import Message

_OLLAMA_CONTEXT_TOKENS = 4096  # its default on small machines, past which it drops messages in silence


@dataclass
class Dialect:
    reply_tokens: int
    context_tokens: int | None = None
    limit_field: str = "max_tokens"
    uses_responses: bool = False
    forces_tools: bool = True
    takes_schemas: bool = True

    def learn(self, refusal: str, sent: dict[str, Any]) -> bool:
        """Whether the request is worth sending again in another form."""
        if "v1/responses" in refusal and "messages" in sent:
            self.uses_responses = True
        elif "max_completion_tokens" in refusal and "max_tokens" in sent:
            self.limit_field = "max_completion_tokens"
        elif "tool_choice" in refusal and "tool_choice" in sent:
            self.forces_tools = False
        elif "response_format" in refusal and "json_schema" in sent.get("response_format", {}):
            self.takes_schemas = False
        else:
            return False
        return True

    def note_server(self, fingerprint: str | None) -> None:
        if fingerprint == "fp_ollama" and self.context_tokens is None:
            self.context_tokens = _OLLAMA_CONTEXT_TOKENS

    def request(
        self, messages: list[Message], tools: list[dict[str, Any]], form: dict[str, Any] | None
    ) -> dict[str, Any]:
        """`tools` each have a name, a description and parameters; `form` has a name and a schema."""
        body: dict[str, Any] = {"tool_choice": "required"} if tools and self.forces_tools else {}
        if self.uses_responses:
            body |= {"tools": [{"type": "function", "strict": False, **tool} for tool in tools]} if tools else {}
            body |= {"text": {"format": {"type": "json_schema", "strict": False, **form}}} if form else {}
            # Nothing is stored at the server, so its reasoning comes back sealed, to be passed on.
            body |= {"store": False, "include": ["reasoning.encrypted_content"], "max_output_tokens": self.reply_tokens}
            return body | {"input": [item for message in messages for item in _items(message)]}
        body |= {"tools": [{"type": "function", "function": tool} for tool in tools]} if tools else {}
        if form:
            strict = {"type": "json_schema", "json_schema": form}
            body["response_format"] = strict if self.takes_schemas else {"type": "json_object"}
        return body | {"messages": messages, self.limit_field: self.reply_tokens}


def _items(message: Message) -> list[dict[str, Any]]:
    """A chat message, as the Responses API takes it."""
    if "items" in message:
        return list(message["items"])
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}]
    if isinstance(content := message["content"], list):
        content = [
            {"type": "input_text", "text": part["text"]}
            if "text" in part
            else {"type": "input_image", "image_url": part["image_url"]["url"]}
            for part in content
        ]
    return [{"role": message["role"], "content": content}]
