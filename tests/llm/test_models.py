"""`ChatOpenAI`, through the real SDK, against a loopback server."""

import json
import os
import pickle
import threading
import traceback
from typing import TypedDict

import openai
import pytest
from pydantic import BaseModel, SecretStr

from lcel import BaseCallbackHandler, ConfigurableField, RunnableLambda, add
from lcel.llm import (
    AIMessage,
    ChatOpenAI,
    ChatPromptTemplate,
    OutputParserException,
    StrOutputParser,
    tool,
)
from tests.conftest import KEY
from tests.llm.server import asks, event, refuses, says
from tests.support import PATIENCE, call, modes, output, retrying, run

CALLS = modes("invoke", "ainvoke", "stream", "astream")
STREAMS = modes("stream", "astream")


@tool
def weather(city: str) -> str:
    """Tell the weather."""
    return f"Rain in {city}"


class Grade(BaseModel):
    """How good it is."""

    score: int


def cut(*tokens, cleanly):
    def play(exchange):
        exchange.begin(event({"role": "assistant"}), *(event({"content": t}) for t in tokens))
        exchange.close_connection = True
        if cleanly:
            exchange.end()

    return play


@modes()
def test_a_pipe_sends_its_prompt_and_reads_the_reply(server, model, mode):
    server.script += [says("你", "好")] * 2
    prompt = ChatPromptTemplate([("system", "Be brief."), ("human", "{text}")])
    assert output(prompt | model | StrOutputParser(), mode, {"text": "嗨"}) == "你好"
    assert server.requests[0]["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "嗨"},
    ]
    assert server.keys[0] == f"Bearer {KEY}"
    assert server.requests[0].get("stream", False) == ("stream" in mode)


@CALLS
def test_a_reply_has_its_usage_and_its_finish_reason(server, model, mode):
    server.script.append(says("a", "b", finish_reason="length"))
    reply = output(model, mode, "hi")
    assert reply.usage_metadata == {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7}
    assert reply.response_metadata["id"] == "r1"
    assert reply.response_metadata["finish_reason"] == "length"


def test_settings_come_from_the_model_a_binding_and_the_config(server, model):
    server.script += [says("")] * 2
    tunable = model.configurable_fields(temperature=ConfigurableField("heat")).bind(stop=["."])
    tunable.invoke("hi")
    tunable.invoke("hi", {"configurable": {"heat": 0}}, seed=4)
    first, second = ({k: v for k, v in r.items() if k != "messages"} for r in server.requests)
    assert first == {"model": "tiny", "stop": ["."]}
    assert second == {**first, "temperature": 0, "seed": 4}


@CALLS
def test_tool_calls_arrive_whole_and_their_answers_go_back(server, model, mode):
    calls = [asks("weather", '{"city": "Oslo"}'), asks("weather", '{"city": ', "c2")]
    server.script += [says(calls=calls, finish_reason="tool_calls"), says("Wet.")]
    reply = output(model.bind_tools([weather]), mode, "hi")
    assert [each["args"] for each in reply.tool_calls] == [{"city": "Oslo"}]
    assert [each["id"] for each in reply.invalid_tool_calls] == ["c2"]
    model.invoke([reply, weather.invoke(reply.tool_calls[0])])
    asked, answered, _ = server.requests[1]["messages"]
    assert asked["tool_calls"] == calls
    assert answered == {"role": "tool", "content": "Rain in Oslo", "tool_call_id": "c1"}


def test_every_kind_of_tool_is_described(server, model):
    def plain(n: int):
        """Count."""

    server.script.append(says(""))
    raw = {"name": "raw", "parameters": {"type": "object", "properties": {}}}
    schema = {"title": "titled", "type": "object", "properties": {"x": {"type": "string"}}}
    model.bind_tools([weather, plain, Grade, raw, schema], tool_choice="plain").invoke("hi")
    sent = [each["function"] for each in server.requests[0]["tools"]]
    assert [(each["name"], [*each["parameters"]["properties"]]) for each in sent] == [
        ("weather", ["city"]),
        ("plain", ["n"]),
        ("Grade", ["score"]),
        ("raw", []),
        ("titled", ["x"]),
    ]
    assert server.requests[0]["tool_choice"] == {"type": "function", "function": {"name": "plain"}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tools": weather}, "in a list"),
        ({"tools": [3]}, "Got 3 as a tool"),
        ({"tools": [weather, weather]}, "share a name"),
        ({"tools": [weather], "tool_choice": "wether"}, "'weather'"),
    ],
)
def test_bad_tools_are_refused_at_once(model, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.bind_tools(**arguments)


@CALLS
def test_bind_tools_reaches_every_fallback(server, model, mode):
    server.script += [refuses(500), says("ok")]
    spare = ChatOpenAI(model="spare", base_url=server.url, api_key=KEY)
    assert output(model.with_fallbacks([spare]).bind_tools([weather]), mode, "hi").text == "ok"
    assert [(r["model"], len(r["tools"])) for r in server.requests] == [("tiny", 1), ("spare", 1)]


def test_strict_tools_have_closed_schemas(server, model):
    server.script.append(says("ok"))
    model.bind_tools([Grade], strict=True).invoke("hi")
    function = server.requests[0]["tools"][0]["function"]
    assert (function["strict"], function["parameters"]["additionalProperties"]) == (True, False)


def test_a_password_in_the_url_does_not_show():
    assert "hunter2" not in repr(ChatOpenAI(model="m", base_url="http://bob:hunter2@127.0.0.1/v1"))


def test_structured_output_is_asked_for_and_validated(server, model):
    class Row(TypedDict):
        score: int

    server.script += [says('{"score": 3}')] * 3 + [says('{"score": "high"}')]
    assert model.with_structured_output(Grade).invoke("hi") == Grade(score=3)
    assert model.with_structured_output(Row).invoke("hi") == {"score": 3}
    assert model.with_structured_output({"type": "object"}).invoke("hi") == {"score": 3}
    assert server.requests[0]["response_format"]["json_schema"]["name"] == "Grade"
    with pytest.raises(OutputParserException, match="score"):
        model.with_structured_output(Grade).invoke("hi")


@CALLS
@pytest.mark.parametrize(
    ("status", "error"), [(429, openai.RateLimitError), (500, openai.InternalServerError)]
)
def test_an_error_is_the_sdks_own_and_can_be_retried(server, model, mode, status, error):
    server.script += [refuses(status), refuses(status), says("ok")]
    with pytest.raises(error):
        call(model, mode, "hi")
    assert output(retrying(model, retry_if_exception_type=(error,)), mode, "hi").text == "ok"


def test_the_sdk_retries_twice_by_default(server):
    server.script += [refuses(429), refuses(500), says("ok")]
    assert ChatOpenAI(model="tiny", base_url=server.url, api_key=KEY).invoke("hi").text == "ok"


@STREAMS
@pytest.mark.parametrize("cleanly", [True, False])
def test_a_cut_stream_raises_and_is_retried_only_if_it_said_nothing(server, model, mode, cleanly):
    server.script += [cut(cleanly=cleanly), cut("a", cleanly=cleanly), says("never")]
    with pytest.raises(Exception, match=r"finish_reason|incomplete|Connection"):
        call(retrying(model), mode, "hi")
    assert len(server.requests) == 2


@CALLS
def test_an_empty_reply_is_an_empty_message(server, model, mode):
    server.script.append(says())
    assert output(model | StrOutputParser(), mode, "hi") == ""


@pytest.mark.parametrize("body", [{}, {"choices": []}, "<html>"])
def test_an_answer_without_a_reply_names_the_likely_cause(server, model, body):
    server.script.append(lambda exchange: exchange.answer(200, body))
    with pytest.raises(ValueError, match="base_url"):
        model.invoke("hi")


@STREAMS
def test_closing_a_stream_hangs_up(server, model, mode):
    hung_up = threading.Event()

    def waits_for_the_client(exchange):
        exchange.begin(event({"content": "a"}))
        if exchange.rfile.read(1) == b"":
            hung_up.set()

    async def leave(stream):
        await anext(stream)
        await stream.aclose()
        return hung_up.wait(PATIENCE)

    server.script.append(waits_for_the_client)
    stream = getattr(model | StrOutputParser(), mode)("hi")
    if mode == "stream":
        next(stream)
        stream.close()
    assert run(leave(stream)) if mode == "astream" else hung_up.wait(PATIENCE)


@CALLS
def test_the_key_never_shows(server, model, mode):
    heard = []

    class Listening(BaseCallbackHandler):
        def on_llm_start(self, *args, **kwargs):
            heard.append((args, kwargs))

        on_llm_error = on_llm_start

    server.script.append(refuses(401, f"Bad key {KEY}"))
    with pytest.raises(openai.AuthenticationError) as caught:
        call(model, mode, "hi", {"callbacks": [Listening()]}, extra_headers={"X-Key": KEY})
    error = caught.value
    shown = [model, model.api_key, model.to_json(), heard, error, error.body, vars(model)]
    assert len(heard) == 2
    assert KEY not in f"{shown} {traceback.format_exception(error)}"


def test_a_key_may_be_a_secret_or_in_the_environment_and_may_end_in_a_newline(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "from-env\n")
    server.script += [says("")] * 2
    ChatOpenAI(model="m", base_url=server.url).invoke("hi")
    secret = ChatOpenAI(model="m", base_url=server.url, api_key=SecretStr("given"))
    pickle.loads(pickle.dumps(secret)).invoke("hi")
    assert server.keys == ["Bearer from-env", "Bearer given"]


def test_a_missing_or_broken_key_is_refused_at_once(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(ValueError, match="OPENAI_API_KEY"):
        ChatOpenAI(model="m")
    with pytest.raises(ValueError, match="line break"):
        ChatOpenAI(model="m", api_key="a\nb")


def test_a_dict_suggests_the_missing_prompt(model):
    with pytest.raises(TypeError, match="prompt missing"):
        model.invoke({"question": "why?"})


@pytest.mark.parametrize("method", ["invoke", "ainvoke"])
def test_a_model_invoked_inside_a_step_still_streams_its_tokens_as_events(server, model, method):
    server.script.append(says("a", "b"))
    step = RunnableLambda(lambda text: getattr(model, method)(text))
    *events, last = call(step, "astream_events", "hi")
    own = [each for each in events if each["event"].startswith("on_chat_model")]
    assert [each["event"][14:] for each in own] == ["start", *["stream"] * 3, "end"]
    assert add(each["data"]["chunk"] for each in own[1:-1]).text == "ab"
    assert type(last["data"]["output"]) is AIMessage
    assert own[-1]["data"]["output"] == last["data"]["output"]


@pytest.mark.skipif("LCEL_MODEL_URL" not in os.environ, reason="LCEL_MODEL_URL is not set")
@CALLS
def test_a_real_model(mode):
    real = ChatOpenAI(model="any", base_url=os.environ["LCEL_MODEL_URL"], temperature=0)
    reply = output(real.bind(max_tokens=20), mode, "What is the capital of France?")
    assert "Paris" in reply.text
    assert reply.usage_metadata["output_tokens"] > 0
    question = f"Grade this essay from 1 to 5 as {json.dumps({'score': 1})}: Cats are nice."
    assert isinstance(output(real.with_structured_output(Grade), mode, question), Grade)
