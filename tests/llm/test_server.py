"""What goes to and comes from a chat completions server, field by field."""

import re
from typing import Generic, TypeVar

import pytest
from pydantic import BaseModel

from lcel import add
from lcel.llm import ChatOpenAI, OutputParserException, ToolMessage

T = TypeVar("T")


class Wire:
    """The server's side. `answer` is a JSON body, or a list of stream events."""

    def __init__(self):
        self.answer, self.sent = whole(content="ok"), None

    def play(self, exchange):
        self.sent = exchange.body
        exchange.server.script.append(self.play)
        if isinstance(self.answer, dict):
            return exchange.answer(200, self.answer)
        exchange.begin(*self.answer)
        return exchange.end()


@pytest.fixture
def wire(server):
    server.script.append((wire := Wire()).play)
    return wire


def whole(finish="stop", **message):
    said = {"role": "assistant", "content": None, **message}
    return {"id": "r", "choices": [{"index": 0, "finish_reason": finish, "message": said}]}


def delta(finish=None, choice=0, logprobs=None, **said):
    about = {"index": choice, "finish_reason": finish, "logprobs": logprobs}
    return {"id": "r", "choices": [{**about, "delta": said}]}


def call(arguments, **more):
    function = {"name": "erase", "arguments": arguments}
    return {"id": "c1", "type": "function", "function": function, **more}


class Score(BaseModel):
    """A score."""

    points: int


def test_fragments_without_an_index_continue_the_open_call(wire, model):
    rest = [{"function": {"arguments": text}} for text in ('{"only": ', '"drafts"}')]
    wire.answer = [*(delta(tool_calls=[each]) for each in (call(""), *rest)), delta("tool_calls")]
    reply = add(model.stream("hi"))
    assert [each["args"] for each in reply.tool_calls] == [{"only": "drafts"}]
    assert not reply.invalid_tool_calls


@pytest.mark.parametrize("streamed", [False, True])
def test_a_call_cut_off_before_its_arguments_is_not_one_to_run(wire, model, streamed):
    if streamed:
        wire.answer = [delta(tool_calls=[call("", index=0)]), delta("length")]
    else:
        wire.answer = whole("length", tool_calls=[call("")])
    reply = add(model.stream("hi")) if streamed else model.invoke("hi")
    assert (len(reply.tool_calls), len(reply.invalid_tool_calls)) == (0, 1)


def test_a_calls_signature_goes_back_with_it(wire, model):
    signed = {"google": {"thought_signature": "abc"}}
    wire.answer = whole("tool_calls", tool_calls=[call("{}", extra_content=signed)])
    reply = model.invoke("hi")
    model.invoke(["hi", reply, {"role": "tool", "content": "done", "tool_call_id": "c1"}])
    assert wire.sent["messages"][1]["tool_calls"][0].get("extra_content") == signed


def test_a_custom_tool_call_keeps_its_name_and_input(wire, model):
    custom = {"id": "c1", "type": "custom", "custom": {"name": "sql", "input": "select 1"}}
    wire.answer = whole("tool_calls", tool_calls=[custom])
    reply = model.bind_tools([{"type": "custom", "custom": {"name": "sql"}}]).invoke("hi")
    assert "sql" in repr(reply) and "select 1" in repr(reply)


def test_a_stream_does_not_mix_several_choices(wire, model):
    wire.answer = [
        *(delta(content="Yes"), delta(choice=1, content="No")),
        *(delta("stop"), delta("stop", choice=1)),
    ]
    with pytest.raises(ValueError, match="several replies"):  # As `invoke` does.
        add(model.stream("hi", n=2))


def test_a_stream_keeps_the_logprobs_of_its_tokens(wire, model):
    tokens = [{"token": t, "logprob": -1.0, "bytes": None, "top_logprobs": []} for t in "ab"]
    wire.answer = [
        *(delta(content=each["token"], logprobs={"content": [each]}) for each in tokens),
        delta("stop"),
    ]
    about = add(model.stream("hi", logprobs=True)).response_metadata
    assert about.get("logprobs", {}).get("content") == tokens


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (whole(refusal="Not that topic."), "Not that topic"),
        (whole("content_filter"), "content.filter"),
        (whole("length", content='{"points": 1'), "length|max_tokens"),
    ],
    ids=["refusal", "content_filter", "length"],
)
def test_structured_output_says_why_the_server_gave_none(wire, model, answer, reason):
    wire.answer = answer
    with pytest.raises(OutputParserException, match=reason):
        model.with_structured_output(Score).invoke("hi")


def test_a_tool_name_that_the_api_forbids_is_not_sent(wire, model):
    class Page(BaseModel, Generic[T]):
        """A page."""

        item: T

    model.bind_tools([Page[int]]).invoke("hi")
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", wire.sent["tools"][0]["function"]["name"])


def test_without_tools_their_options_are_not_sent(wire, model):
    model.bind_tools([], tool_choice="auto", parallel_tool_calls=False).invoke("hi")
    assert not {"tool_choice", "parallel_tool_calls"} & wire.sent.keys()


@pytest.mark.parametrize(
    ("block", "kind", "field"),
    [
        ({"type": "audio", "mime_type": "audio/wav"}, "input_audio", "data"),
        (
            {"type": "file", "mime_type": "application/pdf", "filename": "a.pdf"},
            "file",
            "file_data",
        ),
    ],
    ids=["audio", "file"],
)
def test_audio_and_files_are_sent_in_the_apis_form(wire, model, block, kind, field):
    model.invoke([("user", [{**block, "base64": "AAAA"}])])
    [part] = wire.sent["messages"][0]["content"]
    assert part["type"] == kind and part.get(kind, {}).get(field, "").endswith("AAAA")


def test_the_reasoning_of_a_tool_turn_goes_back_with_it(wire, model):
    wire.answer = whole("tool_calls", reasoning_content="I must erase.", tool_calls=[call("{}")])
    model.invoke(["hi", model.invoke("hi"), ToolMessage("done", tool_call_id="c1")])
    assert wire.sent["messages"][1]["reasoning_content"] == "I must erase."


def test_a_recursive_model_can_be_a_tool(wire, model):
    class Outline(BaseModel):
        """An outline."""

        parts: list["Outline"]

    model.bind_tools([Outline]).invoke("hi")
    function = wire.sent["tools"][0]["function"]
    assert (function["name"], function["parameters"]["type"]) == ("Outline", "object")


def test_a_function_that_gives_the_key_is_refused(server):
    with pytest.raises(TypeError, match="api_key"):
        ChatOpenAI(model="tiny", base_url=server.url, api_key=lambda: "fresh-token")
