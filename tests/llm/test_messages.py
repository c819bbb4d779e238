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
