"""`ScriptedChatModel` behaves as a model behind a server does."""

import pytest
from pydantic import BaseModel

from lcel import BaseCallbackHandler
from lcel.graph import START, MessagesState, StateGraph, ToolNode, tools_condition
from lcel.llm import AIMessage, ChatGeneration, HumanMessage, LLMResult, ScriptedChatModel, tool
from tests.support import modes, output


@tool
def double(n: int) -> int:
    """Double a number."""
    return 2 * n


CALL = AIMessage("", tool_calls=[{"name": "double", "args": {"n": 2}}])


@modes()
@pytest.mark.parametrize("text", ["", "one", " two  words\n", "你好 世界"])
def test_every_mode_gives_the_reply_with_its_usage(mode, text):
    reply = output(ScriptedChatModel([text, text]), mode, "Say it now")
    said = len(text.split())
    assert reply.text == text
    assert reply.usage_metadata == {
        "input_tokens": 3,
        "output_tokens": said,
        "total_tokens": 3 + said,
    }


@modes()
def test_a_tool_call_gets_an_id_and_the_tools_are_recorded(mode):
    model = ScriptedChatModel([CALL, CALL])
    (call,) = output(model.bind_tools([double]), mode, "Go").tool_calls
    assert (call["name"], call["args"]) == ("double", {"n": 2})
    assert call["id"].startswith("call_")
    request = model.requests[0]
    assert request["messages"] == [HumanMessage("Go")]
    assert request["tools"][0]["function"]["name"] == "double"


def test_what_the_script_says_of_a_reply_is_kept():
    usage = {"input_tokens": 70, "output_tokens": 7, "total_tokens": 77}
    given = AIMessage("a", id="1", usage_metadata=usage, response_metadata={"finish_reason": "x"})
    reply = ScriptedChatModel([given]).invoke("Go")
    assert (reply.id, reply.usage_metadata) == ("1", usage)
    assert reply.response_metadata["finish_reason"] == "x"


def test_an_error_is_raised_in_its_turn_and_wrappers_keep_the_methods():
    class City(BaseModel):
        name: str

    model = ScriptedChatModel([ConnectionError(), '{"name": "Oslo"}'])
    wrapped = model.with_timeout(30).with_retry(wait_exponential_jitter=False).with_rate_limit(1000)
    assert wrapped.with_structured_output(City).invoke("Where?") == City(name="Oslo")
    assert len(model.requests) == 2


def test_a_script_that_has_run_out_says_so():
    model = ScriptedChatModel(["a"])
    model.invoke("Go")
    with pytest.raises(LookupError, match="has 1 replies, but this is call 2"):
        model.invoke("Go")


@pytest.mark.parametrize("script", ["text", [{"name": "Oslo"}], [HumanMessage("a")], iter("a")])
def test_a_script_of_another_kind_is_refused(script):
    with pytest.raises(TypeError, match="Pass "):
        ScriptedChatModel(script)


def test_calls_side_by_side_take_each_reply_once():
    replies = [str(n) for n in range(50)]
    answers = ScriptedChatModel(replies).batch(["Go"] * 50)
    assert sorted((each.text for each in answers), key=int) == replies


def test_a_function_answers_each_chat():
    model = ScriptedChatModel(lambda messages: messages[-1].text.upper())
    assert [each.text for each in model.batch(["a", "b"])] == ["A", "B"]


def test_a_handler_gets_the_exported_classes():
    heard = []

    class Listening(BaseCallbackHandler):
        def on_llm_end(self, response, **kwargs):
            heard.append(response)

    reply = ScriptedChatModel(["a"]).invoke("Go", {"callbacks": [Listening()]})
    assert heard == [LLMResult([[ChatGeneration("a", reply)]])]
    assert type(heard[0].generations[0][0]) is ChatGeneration


def test_an_agent_streams_its_tokens():
    model = ScriptedChatModel([CALL, "It is 4"]).bind_tools([double])
    graph = StateGraph(MessagesState).add_node(ToolNode([double]))
    graph.add_node("think", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_edge(START, "think").add_edge("tools", "think")
    agent = graph.add_conditional_edges("think", tools_condition).compile()
    chunks = agent.stream({"messages": ["Go"]}, stream_mode="messages")
    assert [message.text for message, _ in chunks] == ["", "4", "It ", "is ", "4"]


WRAPPERS = {
    "retry": lambda model: model.with_retry(),
    "timeout": lambda model: model.with_timeout(5),
    "config": lambda model: model.with_config(tags=["a"]),
    "fallbacks": lambda model: model.with_fallbacks([model]),
}


@pytest.mark.parametrize("outer", WRAPPERS.values(), ids=WRAPPERS)
@pytest.mark.parametrize("inner", WRAPPERS.values(), ids=WRAPPERS)
def test_a_lent_method_keeps_every_wrapper(inner, outer):
    model, schema = ScriptedChatModel([]), {"title": "Any", "type": "object"}
    lent = outer(inner(model)).with_structured_output(schema)
    assert repr(lent) == repr(outer(inner(model.with_structured_output(schema))))
