import copy
import json
import pickle

import pytest

from lcel import RunnablePassthrough, RunnablePick, add
from lcel.llm import (
    AIMessage,
    AIMessageChunk,
    HumanMessage,
    PromptTemplate,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
    convert_to_openai_messages,
    messages_from_dict,
    messages_to_dict,
)

CALL = {"name": "find", "args": {"q": "潮汐"}, "id": "c1"}
CHAT = [
    SystemMessage("Be brief."),
    HumanMessage([{"type": "text", "text": "Look"}], name="ada"),
    AIMessage("", tool_calls=[CALL]),
    ToolMessage("found", tool_call_id="c1"),
]


@pytest.mark.parametrize(
    "message", [*CHAT, AIMessageChunk("a", tool_calls=[CALL]), RemoveMessage("1")]
)
def test_a_message_is_an_immutable_value(message):
    assert pickle.loads(pickle.dumps(message)) == copy.deepcopy(message) == message
    assert hash(copy.copy(message)) == hash(message)
    with pytest.raises(AttributeError, match="model_copy"):
        message.content = "x"
    with pytest.raises(TypeError, match="immutable"):
        message["content"] = "x"


def test_messages_survive_openai_dicts_and_storage_dicts():
    for out, back in [
        (convert_to_openai_messages, convert_to_messages),
        (messages_to_dict, messages_from_dict),
    ]:
        assert back(json.loads(json.dumps(out(CHAT)))) == CHAT


def test_a_role_may_be_written_in_any_case():
    assert convert_to_messages([("User ", "a"), {"role": "ASSISTANT", "content": "b"}]) == [
        HumanMessage("a"),
        AIMessage("b"),
    ]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([("robot", "a")], "role 'robot'"),
        ([{"role": "user"}], "no 'content'"),
        ([{"role": "tool", "content": "a"}], "tool_call_id"),
        ([3], "Got 3 as a message"),
        ("text", "list of messages"),
    ],
)
def test_what_is_no_message_is_named(given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        convert_to_messages(given)


def test_a_message_is_never_taken_for_a_row():
    message = HumanMessage("hi")
    for step in (RunnablePick("content"), RunnablePassthrough.assign(size=len)):
        with pytest.raises(ValueError, match="needs a dict"):
            step.invoke(message)
    with pytest.raises(TypeError, match="needs a dict"):
        PromptTemplate("{type} {content}").invoke(message)


def test_calls_that_share_an_index_are_told_apart_by_id():
    pieces = [("a", "1", "{}"), ("b", "2", '{"n":'), (None, None, " 1}")]
    total = add(
        AIMessageChunk("", tool_call_chunks=[{"name": name, "id": id, "args": args, "index": 0}])
        for name, id, args in pieces
    )
    assert [(each["name"], each["args"]) for each in total.tool_calls] == [
        ("a", {}),
        ("b", {"n": 1}),
    ]


def test_a_standard_audio_block_is_sent_in_openais_form():
    clip = {"type": "audio", "base64": "UklGRg==", "mime_type": "audio/wav"}
    [sent] = convert_to_openai_messages([HumanMessage([clip])])
    assert sent["content"] == [
        {"type": "input_audio", "input_audio": {"data": "UklGRg==", "format": "wav"}}
    ]


def test_an_image_block_with_a_source_type_is_sent_in_openais_form():
    image = {"type": "image", "source_type": "base64", "data": "iVBO", "mime_type": "image/png"}
    [sent] = convert_to_openai_messages([HumanMessage([image])])
    assert sent["content"] == [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBO"}}
    ]


def test_a_call_given_only_as_a_content_block_is_not_dropped():
    block = {"type": "tool_use", "id": "c1", "name": "forecast", "input": {"city": "Oslo"}}
    twice = AIMessage(
        [block], tool_calls=[{"name": "forecast", "args": {"city": "Oslo"}, "id": "c1"}]
    )
    assert len(convert_to_openai_messages([twice])[0]["tool_calls"]) == 1
    [sent] = convert_to_openai_messages([{"role": "assistant", "content": [block]}])
    calls = [each["function"] for each in sent.get("tool_calls", ())]
    assert [(c["name"], json.loads(c["arguments"])) for c in calls] == [
        ("forecast", {"city": "Oslo"})
    ]


def test_a_call_given_only_in_additional_kwargs_is_not_dropped():
    raw = {"id": "c1", "type": "function", "function": {"name": "clock", "arguments": "{}"}}
    reply = AIMessage("", additional_kwargs={"tool_calls": [raw]})
    [sent] = convert_to_openai_messages([reply])
    assert [each["function"]["name"] for each in sent.get("tool_calls", ())] == ["clock"]


def test_fragments_of_a_call_add_up_without_an_index():
    head = {"name": "forecast", "args": '{"city": "Os', "id": "c1"}
    total = AIMessageChunk("", tool_call_chunks=[head])
    total += AIMessageChunk("", tool_call_chunks=[{"args": 'lo"}'}])
    assert [(c["name"], c["args"]) for c in total.tool_calls] == [("forecast", {"city": "Oslo"})]
    assert total.invalid_tool_calls == []


def test_whole_calls_that_share_an_index_and_have_no_id_stay_apart():
    first = {"name": "forecast", "args": '{"city": "Oslo"}', "index": 0}
    second = {"name": "clock", "args": '{"zone": "CET"}', "index": 0}
    total = AIMessageChunk("", tool_call_chunks=[first])
    total += AIMessageChunk("", tool_call_chunks=[second])
    assert [(c["name"], c["args"]) for c in total.tool_calls] == [
        ("forecast", {"city": "Oslo"}),
        ("clock", {"zone": "CET"}),
    ]
