"""What an endpoint sends back, through Chat Completions or the Responses API."""

from typing import Any

from pydantic import BaseModel, Field

Message = dict[str, Any]


class _Function(BaseModel):
    name: str
    arguments: str


class ToolCall(BaseModel):
    id: str
    type: str = "function"
    function: _Function
    extra_content: Any = None  # Gemini's thought signature


class Reply(BaseModel):
    """A model that reasons must be given its reasoning back with the results of its calls."""

    content: str | None = None
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None
    reasoning_content: str | None = None  # DeepSeek's and llama.cpp's
    reasoning_details: Any = None  # OpenRouter's
    items: list[dict[str, Any]] | None = None  # all that the Responses API put out

    def as_message(self) -> Message:
        said = self.model_dump(exclude_none=True, exclude={"refusal"} if self.tool_calls else {"refusal", "tool_calls"})
        return {"role": "assistant", "content": "", **said}


class Choice(BaseModel):
    message: Reply
    finish_reason: str | None = None


class Completion(BaseModel):
    choices: list[Choice] = Field(min_length=1)
    system_fingerprint: str | None = None


class Response(BaseModel):
    output: list[dict[str, Any]]
    incomplete_details: dict[str, str | None] | None = None

    def as_completion(self) -> Completion:
        parts = [part for item in self.output if item.get("type") == "message" for part in item.get("content") or ()]
        calls = [
            {"id": item.get("call_id"), "function": {key: item.get(key) for key in ("name", "arguments")}}
            for item in self.output
            if item.get("type") == "function_call"
        ]
        text, refusal = ("".join(part.get(key, "") for part in parts) for key in ("text", "refusal"))
        message = {"content": text, "refusal": refusal, "tool_calls": calls, "items": self.output}
        stopped = (self.incomplete_details or {}).get("reason")
        choice = {"message": message, "finish_reason": "length" if stopped == "max_output_tokens" else stopped}
        return Completion.model_validate({"choices": [choice]})
