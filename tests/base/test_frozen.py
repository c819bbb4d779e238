"""An edit to a message or to a step's config raises."""

import copy
import pickle

import pytest

from lcel import BaseCallbackHandler, RunnableLambda, RunnablePick
from lcel.llm import AIMessage, AIMessageChunk, ChatPromptValue, convert_to_openai_messages


def reply():
    return AIMessage(
        [{"type": "text", "text": "Hi"}],
        tool_calls=[{"name": "pay", "args": {"to": ["ada"]}, "id": "1"}],
        usage_metadata={"input_tokens": 1, "input_token_details": {"audio": 1}},
        response_metadata={"usage": {"n": 1}},
    )


@pytest.mark.parametrize(
    "twin", [lambda m: m, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
@pytest.mark.parametrize(
    "edit",
    [
        lambda m: m.additional_kwargs.update(seen=True),
        lambda m: m.response_metadata["usage"].clear(),
        lambda m: m.content.append("more"),
        lambda m: m.content[0].pop("text"),
        lambda m: m.tool_calls.pop(),
        lambda m: m.tool_calls[0]["args"]["to"].append("bob"),
        lambda m: m["tool_calls"][0].update(id="2"),
        lambda m: m.invalid_tool_calls.append({}),
        lambda m: m.usage_metadata["input_token_details"].clear(),
        lambda m: AIMessageChunk("", tool_calls=m.tool_calls).tool_call_chunks[0].clear(),
        lambda m: ChatPromptValue([m]).messages.append(m),
    ],
)
def test_an_edit_to_any_part_of_a_message_raises(edit, twin):
    with pytest.raises(TypeError, match="model_copy"):
        edit(twin(reply()))


def test_a_message_does_not_follow_what_it_was_made_from():
    args = {"to": ["ada"]}
    message = AIMessage("", tool_calls=[{"name": "pay", "args": args, "id": "1"}])
    args["to"].append("bob")
    assert message.tool_calls[0]["args"] == {"to": ["ada"]}


def test_copies_and_dumps_of_a_message_are_free_to_change():
    message = reply()
    for calls in (copy.deepcopy(message.tool_calls), message.model_dump()["tool_calls"]):
        calls[0]["args"]["to"].append("bob")
        edited = message.model_copy(update={"tool_calls": calls})
        assert edited.tool_calls[0]["args"] == {"to": ["ada", "bob"]}
    convert_to_openai_messages(message)["content"][0].clear()
    assert message == reply()


@pytest.mark.parametrize(
    "edit",
    [
        lambda step: step.config["tags"].append("z"),
        lambda step: step.config["metadata"]["owners"].append("bob"),
        lambda step: step.config["configurable"].update(user="bob"),
        lambda step: step.config["callbacks"].clear(),
        lambda step: step.bound.keys.append("b"),
    ],
)
def test_an_edit_to_a_steps_config_raises(edit):
    step = RunnablePick(["a"]).with_config(
        tags=["a"],
        metadata={"owners": ["ada"]},
        configurable={"user": "ada"},
        callbacks=[BaseCallbackHandler()],
    )
    with pytest.raises(TypeError, match="cannot be changed"):
        edit(step)


def test_a_function_gets_a_config_of_its_own_and_the_users_own_objects():
    def note(value, config):
        config["tags"].append(value)
        config["configurable"]["log"].append(value)
        return config["tags"]

    log = []
    step = RunnableLambda(note).with_config(tags=["a"], configurable={"log": log})
    assert [step.invoke("x"), step.invoke("y"), log] == [["a", "x"], ["a", "y"], ["x", "y"]]
