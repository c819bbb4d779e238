"""Replies as real servers send them, and requests as they want them."""

import asyncio
import gc
import weakref
from dataclasses import dataclass
from queue import SimpleQueue
from select import select
from typing import Literal, NotRequired, TypedDict

import openai
import pytest
from pydantic import BaseModel, Field

from lcel import RunnableLambda
from lcel.concurrency.cancel import Cancelled, new_token
from lcel.llm import (
    AIMessage,
    ChatOpenAI,
    ChatPromptTemplate,
    HumanMessage,
    JsonOutputParser,
    OutputParserException,
    StrOutputParser,
    ToolMessage,
    messages_from_dict,
    messages_to_dict,
    tool,
)
from tests.llm.server import asks, event, says, serving
from tests.support import PATIENCE, modes, output

CALLS = modes("invoke", "ainvoke", "stream", "astream")


def plays(*deltas, finish_reason="stop", choice=(), **fields):
    def play(exchange):
        last = event(finish_reason=finish_reason, **fields)
        last["choices"][0].update(choice)
        if exchange.body.get("stream"):
            exchange.begin(*map(event, deltas), last)
            return exchange.end()
        last["choices"][0]["message"] = deltas[0]
        return exchange.answer(200, last)

    return play


def sent(server, step, value="Hi", reply="{}"):
    server.script.append(says(reply))
    step.invoke(value)
    return server.requests[-1]


@CALLS
def test_replies_with_one_completion_id_have_ids_of_their_own(server, model, mode):
    server.script += [says("a", "b")] * 2
    first, second = output(model, mode, "Hi"), output(model, mode, "Hi")
    assert first.id != second.id
    assert first.response_metadata["id"] == second.response_metadata["id"] == "r1"


@CALLS
def test_usage_has_the_servers_total_and_its_details(server, model, mode):
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": 10,
        "total_tokens": 150,
        "prompt_tokens_details": {"cached_tokens": 60, "audio_tokens": None},
        "completion_tokens_details": {"reasoning_tokens": 4, "audio_tokens": 0},
    }
    server.script.append(plays({"content": "Hi"}, usage=usage))
    assert output(model, mode, "Hi").usage_metadata == {
        "input_tokens": 100,
        "output_tokens": 10,
        "total_tokens": 150,
        "input_token_details": {"cache_read": 60},
        "output_token_details": {"reasoning": 4, "audio": 0},
    }


@CALLS
@pytest.mark.parametrize(
    ("how", "told"),
    [
        ({"error": {"message": "The quota is used up."}}, "The quota is used up."),
        ({"choice": {"error": {"message": "The provider hung up."}}}, "The provider hung up."),
        ({"finish_reason": "error"}, "'error'"),
        ({"finish_reason": "abort"}, "'abort'"),
    ],
)
def test_a_reply_that_failed_under_status_200_raises(server, model, mode, how, told):
    server.script.append(plays({"content": "You owe 1"}, **how))
    with pytest.raises(openai.APIError, match=told):
        output(model, mode, "Hi")


@CALLS
@pytest.mark.parametrize("text", ['First {"safe": true}, but the', '{"safe": true}', "12"])
@pytest.mark.parametrize("reason", ["length", "content_filter"])
def test_json_in_a_reply_that_was_cut_off_is_no_answer(server, model, mode, text, reason):
    server.script.append(says(text, finish_reason=reason))
    with pytest.raises(OutputParserException, match=reason) as caught:
        output(model | JsonOutputParser(), mode, "Hi")
    assert caught.value.llm_output == text


@modes("invoke", "stream")
@pytest.mark.parametrize(
    "text",
    [
        '{"ok": false, "ok": true}',
        'Here: [{"a": {"ok": 1, "ok": true}}] it is.',
        "```json\n{'ok': False, 'ok': True,}\n```",
    ],
)
def test_a_key_with_two_values_raises(mode, text):
    with pytest.raises(OutputParserException, match="'ok' has two values"):
        output(JsonOutputParser(), mode, text)


def test_a_key_that_is_merely_repeated_has_one_meaning():
    assert JsonOutputParser().invoke('{"ok": true, "ok": true}') == {"ok": True}


@CALLS
def test_a_call_with_two_values_for_an_argument_is_invalid(server, model, mode):
    server.script.append(says(calls=[asks("pay", '{"cents": 1, "cents": 9000}')]))
    reply = output(model, mode, "Hi")
    assert not reply.tool_calls and "two values" in reply.invalid_tool_calls[0]["error"]


@CALLS
def test_calls_without_ids_get_ones_that_no_other_call_has(server, model, mode):
    server.script += [says(calls=[asks("clock", "{}", None)] * 2)] * 2
    calls = [call for _ in range(2) for call in output(model, mode, "Hi").tool_calls]
    assert len({call["id"] for call in calls} - {None}) == 4


def test_streamed_reasoning_details_go_back_whole_and_each_kind_apart(server, model):
    def part(kind, **fields):
        return {"type": f"reasoning.{kind}", "format": "v1", "index": 0, **fields}

    parts = [part("text", text="I "), part("text", text="think."), part("encrypted", data="x")]
    deltas = [{"reasoning_details": [each]} for each in parts]
    server.script.append(plays(*deltas, {"tool_calls": [{**asks("clock", "{}"), "index": 0}]}))
    [asked] = sent(server, model, [output(model, "stream", "Hi")])["messages"]
    assert asked["reasoning_details"] == [part("text", text="I think."), parts[2]]


def asking(*ids):
    return AIMessage("", tool_calls=[{"name": "pay", "args": {}, "id": id} for id in ids])


def answer(id):
    return ToolMessage("paid", tool_call_id=id)


@pytest.mark.parametrize(
    ("chat", "expected"),
    [
        ([asking("a"), "Stop."], "assistant a? user"),
        ([asking("a", "b"), answer("b"), "Stop."], "assistant b a? user"),
        ([asking("a", "b"), answer("a")], "assistant a b?"),
        ([asking("a"), "Well?", answer("a")], "assistant a user"),
        ([asking("a"), "Again.", asking("a"), answer("a")], "assistant a? user assistant a"),
    ],
)
def test_each_call_is_sent_with_an_answer_right_after_it(server, model, chat, expected):
    def told(message):
        is_unanswered = "not answered" in message["content"]
        return message.get("tool_call_id", message["role"]) + "?" * is_unanswered

    assert " ".join(map(told, sent(server, model, chat)["messages"])) == expected


def test_a_developer_message_keeps_its_role(server, model):
    prompt = ChatPromptTemplate([("developer", "Be {mood}."), ("system", "Hi")])
    stored = messages_from_dict(messages_to_dict(prompt.format_messages(mood="brief")))
    chat = [*stored, {"role": "developer", "content": "Hi"}]
    roles = [each["role"] for each in sent(server, model, chat)["messages"]]
    assert roles == ["developer", "system", "developer"]


def test_an_image_keeps_its_detail(server, model):
    image = {"type": "image", "url": "data:,", "extras": {"detail": "low"}}
    [message] = sent(server, model, [HumanMessage([image])])["messages"]
    assert message["content"][0]["image_url"] == {"url": "data:,", "detail": "low"}


def test_openai_api_base_comes_before_openai_base_url_and_needs_no_key(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_BASE", server.url)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/other")
    model = ChatOpenAI(model="tiny")
    assert (model.base_url, sent(server, model)["model"]) == (server.url, "tiny")
    assert ChatOpenAI(model="tiny", base_url=f"{server.url}/own").base_url.endswith("own")


@pytest.mark.parametrize(
    ("name", "given", "key"),
    [
        ("tiny", "max_tokens", "max_tokens"),
        ("tiny", "max_completion_tokens", "max_completion_tokens"),
        ("o3-mini", "max_tokens", "max_completion_tokens"),
        ("gpt-5", "max_tokens", "max_completion_tokens"),
    ],
)
def test_a_limit_of_tokens_goes_under_the_name_that_the_model_takes(server, name, given, key):
    request = sent(server, ChatOpenAI(model=name, base_url=server.url, **{given: 5}))
    assert {each: request[each] for each in request if "tokens" in each} == {key: 5}


class Card(BaseModel):
    kind: Literal["card"]


class Cash(BaseModel):
    kind: Literal["cash"]


class Pay(BaseModel):
    by: Card | Cash = Field(Cash(kind="cash"), discriminator="kind")
    properties: str | None = None


class Tally(BaseModel):
    counts: dict[str, int] = {}


class Row(TypedDict):
    town: NotRequired[str]


TOWN = {"type": "object", "properties": {"town": {"type": "string"}}}


def format_for(server, model, kind):
    return sent(server, model.with_structured_output(kind))["response_format"]["json_schema"]


def test_a_pydantic_model_is_asked_for_strictly(server, model):
    asked = format_for(server, model, Pay)
    schema = asked["schema"]
    assert asked["strict"] and "oneOf" not in repr(asked)
    assert schema["required"] == [*schema["properties"]] == ["by", "properties"]
    assert "default" not in schema["properties"]["properties"]
    assert all(
        each["additionalProperties"] is False for each in [schema, *schema["$defs"].values()]
    )


@pytest.mark.parametrize("kind", [Row, Tally, TOWN])
def test_what_strict_mode_would_change_is_not_asked_for_strictly(server, model, kind):
    assert "strict" not in format_for(server, model, kind)


@pytest.mark.parametrize(
    "given",
    [
        {"name": "place", "schema": TOWN, "strict": True},
        {"type": "json_schema", "json_schema": {"name": "place", "schema": TOWN, "strict": True}},
        {"name": "place", "parameters": TOWN, "strict": True},
        {"type": "function", "function": {"name": "place", "parameters": TOWN, "strict": True}},
        {"title": "place", **TOWN, "strict": True},
    ],
)
def test_a_schema_is_read_in_any_of_its_forms(server, model, given):
    asked = format_for(server, model, given)
    assert (asked["name"], asked["strict"]) == ("place", True)
    assert asked["schema"]["properties"] == TOWN["properties"]


@pytest.mark.parametrize(
    "given",
    [
        {"name": "find", "input_schema": TOWN},
        {"name": "find", "inputSchema": TOWN},
        {"toolSpec": {"name": "find", "inputSchema": {"json": TOWN}}},
        {"type": "function", "name": "find", "parameters": TOWN},
    ],
)
def test_a_tool_is_read_in_any_makers_form(server, model, given):
    [offered] = sent(server, model.bind_tools([given]))["tools"]
    assert offered == {"type": "function", "function": {"name": "find", "parameters": TOWN}}


@dataclass
class Note:
    type: str
    content: str
    author: str = "ada"


@pytest.mark.parametrize(
    "result",
    [
        Note("memo", "Hi"),
        Note("tool", "Hi"),
        [{"type": "file", "name": "ada.txt"}],
        [{"type": "image", "url": "data:,", "author": "ada"}],
        [{"type": "text", "text": "Hi", "author": "ada"}],
    ],
)
def test_a_record_from_a_tool_reaches_the_model_whole(result):
    find = tool("find", description="Find.")(lambda: result)
    content = find.invoke(asking("1").tool_calls[0]).content
    assert isinstance(content, str) and "ada" in content


def test_a_key_left_out_of_a_typed_dict_gets_the_functions_default():
    find = tool("find", description="Find.", args_schema=Row)(lambda town="Oslo": town)
    assert [find.invoke({}), find.invoke({"town": "Rome"})] == ["Oslo", "Rome"]


def test_a_tool_may_change_the_arguments_that_it_gets():
    grow = tool("pay", description="Grow.")(lambda rows: rows[0].append(2) or rows)
    [call] = AIMessage(
        "", tool_calls=[{"name": "pay", "args": {"rows": [[1]]}, "id": "1"}]
    ).tool_calls
    assert (grow.invoke(call).content, call["args"]) == ("[[1, 2]]", {"rows": [[1]]})


def test_a_sync_stream_stops_once_its_caller_has_left(server, model):
    heard = []

    def read(_):
        for chunk in model.stream("Hi"):
            heard.append(chunk.text)
            token.cancel()

    server.script.append(says("a", "b", "c"))
    with new_token() as token, pytest.raises(Cancelled):
        token.context().run(RunnableLambda(read).invoke, None)
    assert heard == ["a"]


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_loop_that_is_closed_by_hand_is_let_go_with_its_client(server, model):
    server.script.append(says("Hi"))
    loop = asyncio.new_event_loop()
    loop.run_until_complete(model.ainvoke("Hi"))
    loop.close()
    alive = weakref.ref(loop)
    del loop
    gc.collect()
    assert alive() is None


@CALLS
@pytest.mark.parametrize(
    "how", [plays({"refusal": "No."}), plays({"content": "Take"}, finish_reason="content_filter")]
)
def test_a_refusal_or_a_filtered_reply_does_not_pass_for_text(server, model, mode, how):
    server.script.append(how)
    with pytest.raises(OutputParserException, match=r"refused: No|content_filter"):
        output(model | StrOutputParser(), mode, "Hi")


@CALLS
@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens"])
def test_text_may_stop_at_the_programs_own_limit_of_tokens(server, model, mode, name):
    server.script.append(says("Yes", finish_reason="length"))
    assert output(model.bind(**{name: 2}) | StrOutputParser(), mode, "Hi") == "Yes"


@CALLS
@pytest.mark.parametrize(
    ("limit", "text"),
    [(None, "Refund 1"), (500, "Refund 1"), (2, "")],
    ids=["the server's limit", "a full context", "all spent on reasoning"],
)
def test_text_that_stops_for_any_other_lack_of_tokens_is_no_answer(
    server, model, mode, limit, text
):
    server.script.append(says(text, finish_reason="length"))
    with pytest.raises(OutputParserException, match="cut off") as caught:
        output(model.bind(max_tokens=limit) | StrOutputParser(), mode, "Hi")
    assert "Raise max_tokens" in str(caught.value)


@CALLS
def test_calls_that_share_an_id_get_one_each(server, model, mode):
    server.script.append(says(calls=[asks("pay", '{"n": 1}'), asks("pay", '{"n": 2}')]))
    first, second = output(model, mode, "Hi").tool_calls
    assert (first["id"], first["args"], second["args"]) == ("c1", {"n": 1}, {"n": 2})
    assert second["id"] not in ("c1", None)


def request_to(server, model, mode):
    """The path and the headers that `server` gets."""
    seen = []

    def play(exchange):
        seen.append((exchange.path, exchange.headers))
        says("ok")(exchange)

    server.script.append(play)
    output(model, mode, "Hi")
    [request] = seen
    return request


@CALLS
def test_the_query_of_a_base_url_stays_a_query(server, mode):
    model = ChatOpenAI(model="tiny", base_url=f"{server.url}?api-version=1")
    assert request_to(server, model, mode)[0] == "/v1/chat/completions?api-version=1"


@CALLS
@pytest.mark.parametrize("variable", ["OPENAI_ORG_ID", "OPENAI_ORGANIZATION"])
def test_the_organization_comes_from_the_environment(server, monkeypatch, mode, variable):
    monkeypatch.setenv(variable, "org-1")
    model = ChatOpenAI(model="tiny", base_url=server.url)
    assert request_to(server, model, mode)[1]["OpenAI-Organization"] == "org-1"


@CALLS
def test_a_proxy_is_used_though_an_earlier_model_had_none(server, model, monkeypatch, mode):
    request_to(server, model, mode)
    with serving() as proxy:
        monkeypatch.setenv("OPENAI_PROXY", proxy.url.removesuffix("/v1"))
        path, _ = request_to(proxy, ChatOpenAI(model="tiny", base_url=server.url), mode)
    assert (path, len(server.requests)) == (f"{server.url}/chat/completions", 1)


def test_a_sync_stream_hangs_up_on_a_silent_server_once_its_caller_has_left(server, model):
    hung_up = SimpleQueue()

    def stall(exchange):
        exchange.begin(event({"content": "a"}))
        # The client is very likely to be waiting by then. If not, it must hang up all the same.
        select([exchange.connection], [], [], 0.2)
        token.cancel()
        hung_up.put(bool(select([exchange.connection], [], [], PATIENCE)[0]))

    server.script.append(stall)
    with new_token() as token, pytest.raises(Cancelled):
        token.context().run(list, token.context().run(model.stream, "Hi"))
    assert hung_up.get()
