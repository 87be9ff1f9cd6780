"""One OpenAI-compatible endpoint. Every way in which a call can fail becomes an `Unavailable` that says how."""

import asyncio
import base64
import os
import time
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from scenekb.errors import InvalidInput, Unavailable, validation_message
from scenekb.settings import Settings

Form = TypeVar("Form", bound=BaseModel)
Message = dict[str, Any]

_REPLY_TOKENS = 2000
_CHARS_PER_TOKEN = 3


class _PlainSchema(GenerateJsonSchema):
    def str_schema(self, schema: Any) -> dict[str, Any]:
        # In llama.cpp a pattern lets a string run on past its quote, and a long limit voids the whole grammar.
        return {"type": "string"}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(form: type[BaseModel]) -> dict[str, Any]:
    """As a server is shown it. The reply is still checked against the whole form."""
    return form.model_json_schema(schema_generator=_PlainSchema)


@dataclass
class Budget:
    """What one question, or one step of a plan, may cost."""

    calls: int = 8
    tokens: int = 60_000
    seconds: float = 120.0
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds_left(self) -> float:
        return self.started + self.seconds - time.monotonic()

    def spend(self, prompt: object) -> None:
        """Counted here, and beforehand, because not every server reports what it used."""
        self.calls -= 1
        self.tokens -= len(str(prompt)) // _CHARS_PER_TOKEN
        for left, limit in ((self.calls, "steps"), (self.tokens, "tokens"), (self.seconds_left, "time")):
            if left < 0:
                raise Unavailable(f"The LLM reached the limit on {limit} without an answer.")


class _Function(BaseModel):
    name: str
    arguments: str


class ToolCall(BaseModel):
    id: str
    type: str = "function"
    function: _Function


class Reply(BaseModel):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None

    def as_message(self) -> Message:
        calls = {"tool_calls": [call.model_dump() for call in self.tool_calls]} if self.tool_calls else {}
        return {"role": "assistant", "content": self.content or "", **calls}


class _Choice(BaseModel):
    message: Reply
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


@dataclass(frozen=True)
class Llm:
    url: str
    model: str
    key: str = field(repr=False)

    def chat(self, messages: list[Message], budget: Budget, **options: Any) -> Reply:
        budget.spend((messages, options))
        return self._reply(messages, budget, options)

    def fill(self, form: type[Form], instructions: str, data: str, budget: Budget) -> Form:
        """A reply that does not fit the form goes back for repair, while the budget lasts."""
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": data}]
        schema = {"type": "json_schema", "json_schema": {"name": form.__name__, "schema": schema_of(form)}}
        while True:
            reply = self.chat(messages, budget, response_format=schema)
            try:
                return form.model_validate_json((reply.content or "").strip().strip("`").removeprefix("json"))
            except ValidationError as error:
                problem = f"That does not fit the schema: {validation_message(error.errors())}. Reply with JSON only."
                messages += [
                    {"role": "assistant", "content": reply.content or ""},
                    {"role": "user", "content": problem},
                ]

    def caption(self, jpeg: bytes, question: str) -> str:
        image = {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"}}
        message = {"role": "user", "content": [image, {"type": "text", "text": question}]}
        return (self._reply([message], Budget(), {}).content or "").strip()

    def _reply(self, messages: list[Message], budget: Budget, options: dict[str, Any]) -> Reply:
        try:
            # The client's own timeout is for each read; this one also covers retries and a reply that trickles.
            body = asyncio.run(asyncio.wait_for(self._post(messages, options), budget.seconds_left))
            choice = _Completion.model_validate_json(body).choices[0]
        except TimeoutError:
            raise Unavailable(f"The LLM did not answer within {budget.seconds:g} s.") from None
        except ValidationError:
            raise Unavailable("The LLM's reply is not a chat completion. Check SCENEKB_LLM_URL.") from None
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise Unavailable(f"The LLM refused: {(choice.message.refusal or 'its content filter stopped it')[:200]}")
        if choice.finish_reason == "length":
            raise Unavailable("The LLM's reply was cut off at its limit on tokens.")
        return choice.message

    async def _post(self, messages: Any, options: dict[str, Any]) -> bytes:
        # The client has no switch that stops it from taking keys, headers and logging of prompts from these.
        for name in [name for name in os.environ if name.startswith("OPENAI_")]:
            os.environ.pop(name, None)
        import openai

        is_local = urlsplit(self.url).hostname in ("127.0.0.1", "localhost", "::1")
        http = openai.DefaultAsyncHttpxClient(follow_redirects=False, trust_env=not is_local)
        try:
            async with openai.AsyncOpenAI(base_url=self.url, api_key=self.key or "none", http_client=http) as client:
                response = await client.chat.completions.with_raw_response.create(
                    model=self.model, messages=messages, max_completion_tokens=_REPLY_TOKENS, **options
                )
                return bytes(response.content)
        except openai.RateLimitError:
            raise Unavailable("The LLM's rate limit or quota is reached. Try again later.") from None
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            raise Unavailable("The LLM's endpoint refused the key. Check SCENEKB_LLM_KEY.") from None
        except openai.APIStatusError as error:
            said = error.message.replace(self.key, "...") if self.key else error.message
            raise Unavailable(f"The LLM's endpoint answered {error.status_code}: {said[:300]}") from None
        except openai.APIConnectionError:
            raise Unavailable("The LLM cannot be reached. Check SCENEKB_LLM_URL.") from None


def llms_of(settings: Settings) -> tuple[Llm | None, Llm | None]:
    """The language model and the vision model, where the settings name them."""
    url, names = settings.llm_url, (settings.llm_model, settings.vlm_model)
    if bool(url) != any(names):
        raise InvalidInput("Set SCENEKB_LLM_URL together with SCENEKB_LLM_MODEL or SCENEKB_VLM_MODEL, or none of them.")
    if url and not url.lower().startswith(("http://", "https://")):
        raise InvalidInput("SCENEKB_LLM_URL must start with http:// or https://, as in http://127.0.0.1:8080/v1.")
    key = settings.llm_key.get_secret_value() if settings.llm_key else ""
    language, vision = (Llm(url, name, key) if url and name else None for name in names)
    return language, vision
