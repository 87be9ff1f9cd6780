"""Against a real `llama-server`. Set TEST_LLAMA_MODEL to a GGUF file, and have the server on the PATH.

For a model whose chat template has no tools, name one that has in LLAMA_ARG_CHAT_TEMPLATE_FILE.
"""

import json
import os
import shutil
import subprocess
import time

import httpx
import pytest

from scenekb.planner.llm import prompts
from scenekb.planner.llm.asking import tool_of
from scenekb.planner.llm.client import Budget, Llm
from scenekb.planner.llm.dialect import Dialect
from scenekb.queries.typed.language import Query
from scenekb.services.ports import listen

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def llama():
    if not (model := os.environ.get("TEST_LLAMA_MODEL")) or not shutil.which("llama-server"):
        pytest.skip("set TEST_LLAMA_MODEL to a GGUF file, and put llama-server on the PATH")
    with listen("127.0.0.1", 0) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    options = ["--model", model, "--host", "127.0.0.1", "--port", str(port), "--ctx-size", "4096", "--temp", "0"]
    with subprocess.Popen(["llama-server", *options], stderr=subprocess.DEVNULL) as server:
        try:
            while not _is_ready(url):
                assert server.poll() is None, "llama-server did not start"
                time.sleep(0.2)
            yield Llm(f"{url}/v1", "local", "", Dialect(150))
        finally:
            server.terminate()


def _is_ready(url):
    try:
        return httpx.get(f"{url}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


def test_it_fills_the_form_of_a_plan(llama):
    data = '{"known_labels": ["mug", "table"], "task": "fetch the mug"}'
    goals = llama.fill(prompts.Decomposition, prompts.DECOMPOSE, data, Budget(seconds=500)).goals
    assert "mug" in " ".join([goals[0].wanted, *goals[0].triggers])


def test_it_calls_the_query_tool_and_takes_a_result_back(llama):
    messages, tools = [{"role": "user", "content": "Find the mug."}], [tool_of("query", Query)]
    reply = llama.chat(messages, Budget(seconds=500), tools)
    (call, *_) = reply.tool_calls
    assert Query.model_validate_json(call.function.arguments).find.description == "mug"
    result = {"role": "tool", "tool_call_id": call.id, "content": '{"status": "not_found"}'}
    # A very small model rambles if it is free to, so only the server's taking of the call and its result is checked.
    form = {
        "name": "Found",
        "schema": {"type": "object", "properties": {"found": {"type": "boolean"}}, "required": ["found"]},
    }
    last = llama.chat([*messages, reply.as_message(), result], Budget(seconds=500), form=form)
    assert isinstance(json.loads(last.content)["found"], bool)
