"""`ask` with an LLM: it calls tools until it has an answer whose ids the graph bears out."""

import json
import re
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from scenekb.errors import InvalidInput, ScenekbError, Unavailable, validation_message
from scenekb.planner.llm import prompts
from scenekb.planner.llm.client import Budget, Llm, tokens_in
from scenekb.planner.llm.prompts import FinalAnswer
from scenekb.planner.llm.replies import Message, ToolCall
from scenekb.planner.llm.schemas import schema_of
from scenekb.planner.relevance import relevant_vicinities
from scenekb.planner.tools import Tools
from scenekb.queries.answers import Answer
from scenekb.queries.matches import describe
from scenekb.queries.typed.language import Query
from scenekb.queries.typed.ranking import SURE
from scenekb.scene.graph import NodeKind

_VICINITIES = 8
_CALLS_PER_REPLY = 4
_MOST_RESULT_CHARS = 5000
_ROOM_FOR_A_REPLY_TOKENS = 500
_LEAST_RESULT_CHARS = 100
_ROOMY_TOKENS = 8000  # in less, the other tools and the vicinities would crowd out the results
_OWN_ID = re.compile(r"\b[oivzrp]\d+\b")
_BULK = {"matches": {"__all__": {"crop"}}, "waypoints": True, "places": True, "query": True, "revision": True}


def needs_llm(parsed: Answer) -> bool:
    """What the parser understood whole, and found, needs none."""
    return bool(parsed.unused) or (not parsed.matches and parsed.count is None and parsed.yes is None)


def ask_llm(llm: Llm, tools: Tools, question: str, parsed: Answer, budget: Budget) -> Answer:
    """If the LLM fails, the parser's answer stands, and says why."""
    try:
        return _Conversation(tools, question, parsed).run(llm, budget)
    except Unavailable as error:
        return parsed.model_copy(update={"text": f"{parsed.text} This answer is the parser's. {error}"})


class _Conversation:
    def __init__(self, tools: Tools, question: str, parsed: Answer) -> None:
        self._tools = tools
        self._last_query: dict[str, Any] | None = None
        hints = {match.id: 1.0 for match in parsed.matches[:_VICINITIES]}
        vicinities = relevant_vicinities(tools.reader(), tools.models, [question], hints, _VICINITIES)
        self._vicinities = [{"id": each.id, "room": each.room, "description": each.description} for each in vicinities]
        self._question = question
        self._messages: list[Message] = []

    def _opening(self, vicinities: int) -> list[Message]:
        data = {"vicinities": self._vicinities[:vicinities], "question": self._question}
        return [
            {"role": "system", "content": prompts.ASK},
            {"role": "user", "content": json.dumps(data, ensure_ascii=False)},
        ]

    def run(self, llm: Llm, budget: Budget) -> Answer:
        while True:
            context_tokens = llm.dialect.context_tokens
            is_cramped = context_tokens is not None and context_tokens < _ROOMY_TOKENS
            forms: dict[str, type[BaseModel]] = ({"query": Query} if is_cramped else self._tools.allowed) | {
                "answer": FinalAnswer
            }
            offered = [tool_of(name, form) for name, form in forms.items()]
            messages = self._opening(1 if is_cramped else _VICINITIES) + self._messages
            reply = llm.chat(_fitted(messages, offered, context_tokens), budget, offered)
            self._messages.append(reply.as_message())
            if not reply.tool_calls:
                self._messages.append({"role": "user", "content": "Call a tool. To finish, call `answer`."})
            for number, call in enumerate(reply.tool_calls or ()):
                # A server refuses a conversation in which a call has no result.
                result = self._outcome(call, budget) if number < _CALLS_PER_REPLY else "Error: too many calls at once."
                if isinstance(result, Answer):
                    return result
                self._messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

    def _outcome(self, call: ToolCall, budget: Budget) -> Answer | str:
        name, arguments = call.function.name, call.function.arguments
        try:
            if name == "answer":
                return self._checked(FinalAnswer.model_validate_json(arguments))
            if budget.seconds_left < 0:
                raise Unavailable("The time is up.")
            result = self._tools.call(name, arguments)
        except ValidationError as error:
            return f"Error: {validation_message(error.errors())}"
        except ScenekbError as error:
            return f"Error: {str(error)[:1000]}"
        if isinstance(result, Answer):
            self._last_query = result.query
        text = result.model_dump_json(exclude=_BULK, exclude_defaults=True)
        return _cut(text, _MOST_RESULT_CHARS)

    def _checked(self, final: FinalAnswer) -> Answer:
        reader = self._tools.reader()
        messages = self._opening(_VICINITIES) + self._messages
        given = [m["content"] for m in messages if m["role"] != "assistant" and m["content"][:6] != "Error:"]
        named = {*final.ids, *_OWN_ID.findall(final.text)}
        # Ids are short and dense, so one that was made up is likely to exist.
        shown = {key for key in named if re.search(rf"(?<!\w){re.escape(_escaped(key))}(?!\w)", " ".join(given))}
        real = {key for kind in get_args(NodeKind) for key in reader.nodes(kind, shown)}
        if wrong := sorted(named - real):
            raise InvalidInput(f"No tool showed you these ids in this map: {', '.join(wrong)}. Use only those shown.")
        matches = describe(reader, dict.fromkeys(final.ids, 1.0)) if final.found else []
        is_doubtful = any(node["confidence"] < SURE for node in reader.nodes("Object", final.ids[:1]).values())
        is_bare = not matches and final.count is None and final.yes is None and final.value_m is None
        return Answer(
            status="not_found" if not final.found else "ambiguous" if is_doubtful or is_bare else "found",
            matches=matches,
            count=final.count,
            yes=final.yes,
            value_m=final.value_m,
            text=final.text,
            revision=reader.revision,
            query=self._last_query,
        )


def _escaped(key: str) -> str:
    return json.dumps(key, ensure_ascii=False)[1:-1]


def _cut(result: str, most_chars: int) -> str:
    return result if len(result) <= most_chars else f"{result[:most_chars]} (cut off: ask for less)"


def _fitted(messages: list[Message], tools: list[dict[str, Any]], context_tokens: int | None) -> list[Message]:
    """Shortens tools' results, the oldest first. A server that runs out of context would drop the question instead."""
    fitted = list(messages)
    for at in (at for at, message in enumerate(messages) if message["role"] == "tool"):
        result = fitted[at]["content"]
        while (
            context_tokens
            and tokens_in((fitted, tools)) > context_tokens - _ROOM_FOR_A_REPLY_TOKENS
            and len(result) > _LEAST_RESULT_CHARS
        ):
            result = result[: len(result) * 2 // 3]
            fitted[at] = messages[at] | {"content": _cut(messages[at]["content"], len(result))}
    return fitted


def tool_of(name: str, form: type[BaseModel]) -> dict[str, Any]:
    schema = schema_of(form)
    return {"name": name, "description": schema.pop("description"), "parameters": schema}
