"""Stand-ins for hosted LLMs. Each refuses what its namesake is known to refuse, and else plays the same small part."""

import json

from tests.planner.serving import says

SEAL = "sealed reasoning"


def refusal(message, status=400):
    return status, {"error": {"message": message, "type": "invalid_request_error"}}


def next_call(results):
    """Looks for the drill, then lists everything three times, which is a lot to read, and then answers."""
    if not results:
        return "query", {"find": {"description": "drill"}}
    if len(results) < 4:
        return "query", {"find": {}, "limit": 12}
    return "answer", {"text": "The drill.", "ids": ["drill"], "found": True}


def form_for(prompt):
    if "candidates for one goal" in prompt:
        return {"verdicts": [{"id": "drill", "reason": "It drills.", "relevant": True}]}
    return {"goals": [{"action": "pick", "wanted": "a tool for holes", "triggers": ["drill"]}]}


def completion(request, call_extras=None, **extras):
    if "tools" not in request:
        return 200, says(form_for(request["messages"][0]["content"]), **extras)
    name, arguments = next_call([each for each in request["messages"] if each["role"] == "tool"])
    call = {"id": "c", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return 200, says(tool_calls=[call | (call_extras or {})], **extras)


def earlier_calls(request):
    return [each for each in request["messages"] if each.get("tool_calls")]


def openai(path, request):
    if path.endswith("/responses"):
        return _responses(request)
    if "max_tokens" in request:
        return refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    if "tools" in request and request.get("reasoning_effort") != "none":
        return refusal("To use function tools, use /v1/responses or set reasoning_effort to 'none'.")
    return completion(request) if request["max_completion_tokens"] > 4000 else (200, says("", "length"))


def openai_pro(path, request):
    if path.endswith("/responses"):
        return _responses(request)
    return refusal("This model is only supported in v1/responses and not in v1/chat/completions.", 404)


def _responses(request):
    kinds = [item.get("type") for item in request["input"]]
    if any("name" not in tool for tool in request.get("tools", ())):
        return refusal("Missing required parameter: 'tools[0].name'.")
    if any(item.get("role") == "tool" or "tool_calls" in item for item in request["input"]):
        return refusal("Unknown parameter: 'input[2].tool_calls'.")
    if sum(item.get("encrypted_content") == SEAL for item in request["input"]) != kinds.count("function_call"):
        return refusal("An item of type 'function_call' was provided without its required 'reasoning' item.")
    reasoning = {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": SEAL}
    if "tools" not in request:
        text = {"type": "output_text", "text": json.dumps(form_for(request["input"][0]["content"]))}
        return 200, {"output": [reasoning, {"type": "message", "role": "assistant", "content": [text]}]}
    name, arguments = next_call([kind for kind in kinds if kind == "function_call_output"])
    call = {"type": "function_call", "call_id": "c", "name": name, "arguments": json.dumps(arguments)}
    return 200, {"output": [reasoning, call], "incomplete_details": None}


def gemini(_, request):
    signed = {"extra_content": {"google": {"thought_signature": SEAL}}}
    if not all(signed.items() <= each["tool_calls"][0].items() for each in earlier_calls(request)):
        return refusal("Function call is missing a thought_signature in functionCall parts.")
    return completion(request, signed)


def deepseek(_, request):
    if request.get("tool_choice", "auto") != "auto":
        return refusal("Thinking mode does not support this tool_choice")
    if request.get("response_format", {}).get("type") == "json_schema":
        return refusal("This response_format type is unavailable now")
    if any(each.get("reasoning_content") != SEAL for each in earlier_calls(request)):
        return refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")
    return completion(request, reasoning_content=SEAL)


def ollama(_, request):
    """It refuses nothing. It forgets a `$ref`, any limit but `max_tokens`, and what does not fit in its context."""
    is_lost = len(json.dumps([request["messages"], request.get("tools")])) > 3.5 * 4096
    if "$ref" in json.dumps(request.get("tools")) or "max_tokens" not in request or is_lost:
        return 200, says("How can I help?")
    return 200, completion(request)[1] | {"system_fingerprint": "fp_ollama"}
