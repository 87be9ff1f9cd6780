"""`ask` with an LLM: it calls tools until it has an answer whose ids the graph bears out."""

import json
import re
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from scenekb.errors import InvalidInput, ScenekbError, Unavailable, validation_message
from scenekb.planner.llm import prompts
from scenekb.planner.llm.client import Budget, Llm, Message, ToolCall, schema_of
from scenekb.planner.llm.prompts import FinalAnswer
from scenekb.planner.relevance import relevant_vicinities
from scenekb.planner.tools import Tools
from scenekb.queries.answers import Answer
from scenekb.queries.matches import describe
from scenekb.scene.graph import NodeKind

_VICINITIES = 8
_CALLS_PER_REPLY = 4
_MOST_RESULT_CHARS = 5000
_OWN_ID = re.compile(r"\b[oivzrp]\d+\b")
_BULK = {"matches": {"__all__": {"crop"}}, "waypoints": True, "places": True, "query": True, "revision": True}


def needs_llm(parsed: Answer) -> bool:
    """What the parser understood whole, and found, needs none."""
    return bool(parsed.unused) or (parsed.status == "not_found" and parsed.count is None)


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
        shown = [{"id": each.id, "room": each.room, "description": each.description} for each in vicinities]
        self._messages: list[Message] = [
            {"role": "system", "content": prompts.ASK},
            {"role": "user", "content": json.dumps({"vicinities": shown, "question": question}, ensure_ascii=False)},
        ]

    def run(self, llm: Llm, budget: Budget) -> Answer:
        offered = [_offer(name, form) for name, form in (self._tools.allowed | {"answer": FinalAnswer}).items()]
        while True:
            reply = llm.chat(self._messages, budget, tools=offered, tool_choice="required")
            reply.tool_calls = (reply.tool_calls or [])[:_CALLS_PER_REPLY]
            self._messages.append(reply.as_message())
            if not reply.tool_calls:
                self._messages.append({"role": "user", "content": "Call a tool. To finish, call `answer`."})
            for call in reply.tool_calls:
                if isinstance(result := self._outcome(call, budget), Answer):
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
        return text if len(text) <= _MOST_RESULT_CHARS else f"{text[:_MOST_RESULT_CHARS]} (cut off: ask for less)"

    def _checked(self, final: FinalAnswer) -> Answer:
        reader = self._tools.reader()
        given = [m["content"] for m in self._messages if m["role"] != "assistant" and m["content"][:6] != "Error:"]
        named = {*final.ids, *_OWN_ID.findall(final.text)}
        # Ids are short and dense, so one that was made up is likely to exist.
        shown = {key for key in named if re.search(rf"(?<!\w){re.escape(_escaped(key))}(?!\w)", " ".join(given))}
        real = {key for kind in get_args(NodeKind) for key in reader.nodes(kind, shown)}
        if wrong := sorted(named - real):
            raise InvalidInput(f"No tool showed you these ids in this map: {', '.join(wrong)}. Use only those shown.")
        matches = describe(reader, dict.fromkeys(final.ids, 1.0)) if final.found else []
        return Answer(
            status="found" if final.found else "not_found",
            matches=matches,
            count=final.count,
            text=final.text,
            revision=reader.revision,
            query=self._last_query,
        )


def _escaped(key: str) -> str:
    return json.dumps(key, ensure_ascii=False)[1:-1]


def _offer(name: str, form: type[BaseModel]) -> dict[str, Any]:
    schema = schema_of(form)
    return {
        "type": "function",
        "function": {"name": name, "description": schema.pop("description"), "parameters": schema},
    }
