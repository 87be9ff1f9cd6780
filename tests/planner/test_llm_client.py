import pytest

from scenekb.errors import InvalidInput, Unavailable
from scenekb.planner.llm.client import Budget, Llm, llms_of
from scenekb.planner.llm.dialect import Dialect
from scenekb.planner.llm.prompts import Verdicts
from scenekb.settings import Settings
from tests.planner.serving import says

pytestmark = pytest.mark.slow  # importing the openai client takes a second

HELLO = [{"role": "user", "content": "hello"}]


def test_openai_variables_have_no_effect(llm, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Own: private")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{llm.url}/other")
    assert llms_of(Settings()) == (None, None)
    llm.play(says("hi"))
    assert Llm(llm.url, "m", "", Dialect(100)).chat(HELLO, Budget()).content == "hi"
    assert "private" not in str(llm.headers[0])


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (429, "rate limit"),
        (401, "SCENEKB_LLM_KEY"),
        (500, "answered 500"),
        (307, "answered 307"),
        (0.0, "cannot be reached"),
        (b"<html>", "not a chat completion"),
        ({"choices": []}, "not a chat completion"),
        (says("The mug is", "length"), "cut off"),
        (says(refusal="No."), "refused: No."),
        (says(None, "content_filter"), "content filter"),
    ],
)
def test_each_failure_is_named(llm, reply, said):
    llm.play(reply)
    with pytest.raises(Unavailable, match=said):
        Llm(llm.url, "m", "key", Dialect(100)).chat(HELLO, Budget())


def test_a_passing_rate_limit_is_waited_out(llm):
    llm.play(429, says("hi"))
    assert Llm(llm.url, "m", "key", Dialect(100)).chat(HELLO, Budget()).content == "hi"
    assert llm.headers[-1]["Authorization"] == "Bearer key"


def test_time_and_tokens_are_limited(llm):
    llm.play(5.0)
    with pytest.raises(Unavailable, match="limit on tokens"):
        Llm(llm.url, "m", "", Dialect(100)).chat(HELLO, Budget(tokens=5))
    assert not llm.requests
    with pytest.raises(Unavailable, match=r"did not answer within 0\.3 s"):
        Llm(llm.url, "m", "", Dialect(100)).chat(HELLO, Budget(seconds=0.3))


def test_a_malformed_form_goes_back_for_repair(llm):
    llm.play(says({"verdicts": [{"id": "a"}]}), says('```json\n{"verdicts": []}\n```'))
    assert Llm(llm.url, "m", "", Dialect(100)).fill(Verdicts, "Judge.", "{}", Budget()).verdicts == []
    assert "verdicts.0.reason" in llm.told(1)


@pytest.mark.parametrize(
    "named", [{"llm_model": "m"}, {"llm_url": "http://127.0.0.1"}, {"llm_url": "x", "llm_model": "m"}]
)
def test_half_a_configuration_is_refused(named):
    with pytest.raises(InvalidInput, match="SCENEKB_LLM_URL"):
        llms_of(Settings(**named))
