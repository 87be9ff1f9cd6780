"""One OpenAI-compatible endpoint. Every way in which a call can fail becomes an `Unavailable` that says how."""

import asyncio
import base64
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError

from scenekb.errors import InvalidInput, Unavailable, validation_message
from scenekb.planner.llm.dialect import Dialect
from scenekb.planner.llm.replies import Completion, Message, Reply, Response
from scenekb.planner.llm.schemas import schema_of
from scenekb.settings import Settings

Form = TypeVar("Form", bound=BaseModel)

_CHARS_PER_TOKEN = 3


def tokens_in(prompt: object) -> int:
    """An estimate, on the high side."""
    return len(str(prompt)) // _CHARS_PER_TOKEN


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
        self.tokens -= tokens_in(prompt)
        for left, limit in ((self.calls, "steps"), (self.tokens, "tokens"), (self.seconds_left, "time")):
            if left < 0:
                raise Unavailable(f"The LLM reached the limit on {limit} without an answer.")


@dataclass(frozen=True)
class Llm:
    url: str
    model: str
    key: str = field(repr=False)
    dialect: Dialect

    def chat(
        self,
        messages: list[Message],
        budget: Budget,
        tools: Sequence[dict[str, Any]] = (),
        form: dict[str, Any] | None = None,
    ) -> Reply:
        budget.spend((messages, tools, form))
        return self._reply(messages, budget, list(tools), form)

    def fill(self, form: type[Form], instructions: str, data: str, budget: Budget) -> Form:
        """A reply that does not fit the form goes back for repair, while the budget lasts."""
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": data}]
        while True:
            reply = self.chat(messages, budget, form={"name": form.__name__, "schema": schema_of(form)})
            try:
                return form.model_validate_json((reply.content or "").strip().strip("`").removeprefix("json"))
            except ValidationError as error:
                problem = f"That does not fit the schema: {validation_message(error.errors())}. Reply with JSON only."
                messages += [reply.as_message(), {"role": "user", "content": problem}]

    def caption(self, jpeg: bytes, question: str) -> str:
        image = {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"}}
        message = {"role": "user", "content": [image, {"type": "text", "text": question}]}
        return (self._reply([message], Budget(), [], None).content or "").strip()

    def _reply(
        self, messages: list[Message], budget: Budget, tools: list[dict[str, Any]], form: dict[str, Any] | None
    ) -> Reply:
        try:
            # The client's own timeout is for each read; this one also covers retries and a reply that trickles.
            completion = asyncio.run(asyncio.wait_for(self._post(messages, tools, form), budget.seconds_left))
        except TimeoutError:
            raise Unavailable(f"The LLM did not answer within {budget.seconds:g} s.") from None
        except ValidationError:
            raise Unavailable("The LLM's reply is not a chat completion. Check SCENEKB_LLM_URL.") from None
        self.dialect.note_server(completion.system_fingerprint)
        choice = completion.choices[0]
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise Unavailable(f"The LLM refused: {(choice.message.refusal or 'its content filter stopped it')[:200]}")
        if choice.finish_reason == "length":
            raise Unavailable("The LLM's reply was cut off. Raise SCENEKB_LLM_REPLY_TOKENS, or the server's context.")
        return choice.message

    async def _post(
        self, messages: list[Message], tools: list[dict[str, Any]], form: dict[str, Any] | None
    ) -> Completion:
        # The client has no switch that stops it from taking keys, headers and logging of prompts from these.
        for name in [name for name in os.environ if name.startswith("OPENAI_")]:
            os.environ.pop(name, None)
        import openai

        is_local = urlsplit(self.url).hostname in ("127.0.0.1", "localhost", "::1")
        http = openai.DefaultAsyncHttpxClient(follow_redirects=False, trust_env=not is_local)
        try:
            async with openai.AsyncOpenAI(base_url=self.url, api_key=self.key or "none", http_client=http) as client:
                while True:
                    body = self.dialect.request(messages, tools, form)
                    try:
                        return await self._send(client, body)
                    except (openai.BadRequestError, openai.NotFoundError, openai.UnprocessableEntityError) as error:
                        if not self.dialect.learn(error.message, body):
                            raise
        except openai.RateLimitError:
            raise Unavailable("The LLM's rate limit or quota is reached. Try again later.") from None
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            raise Unavailable("The LLM's endpoint refused the key. Check SCENEKB_LLM_KEY.") from None
        except openai.APIStatusError as error:
            said = error.message.replace(self.key, "...") if self.key else error.message
            raise Unavailable(f"The LLM's endpoint answered {error.status_code}: {said[:300]}") from None
        except openai.APIConnectionError:
            raise Unavailable("The LLM cannot be reached. Check SCENEKB_LLM_URL.") from None

    async def _send(self, client: Any, body: dict[str, Any]) -> Completion:
        if "input" in body:
            sent = await client.responses.with_raw_response.create(model=self.model, **body)
            return Response.model_validate_json(sent.content).as_completion()
        sent = await client.chat.completions.with_raw_response.create(model=self.model, **body)
        return Completion.model_validate_json(sent.content)


def llms_of(settings: Settings) -> tuple[Llm | None, Llm | None]:
    """The language model and the vision model, where the settings name them."""
    url, names = settings.llm_url, (settings.llm_model, settings.vlm_model)
    if bool(url) != any(names):
        raise InvalidInput("Set SCENEKB_LLM_URL together with SCENEKB_LLM_MODEL or SCENEKB_VLM_MODEL, or none of them.")
    if url and not url.lower().startswith(("http://", "https://")):
        raise InvalidInput("SCENEKB_LLM_URL must start with http:// or https://, as in http://127.0.0.1:8080/v1.")
    key = settings.llm_key.get_secret_value() if settings.llm_key else ""
    language, vision = (
        Llm(url, name, key, Dialect(settings.llm_reply_tokens, settings.llm_context_tokens)) if url and name else None
        for name in names
    )
    return language, vision
