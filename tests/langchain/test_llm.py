"""Our models and tools among LangChain's handlers and LangGraph's nodes, and theirs among ours."""

from typing import Annotated

import pytest
from langchain_core import chat_history, messages, output_parsers, runnables, tools
from langchain_core.callbacks import UsageMetadataCallbackHandler, get_usage_metadata_callback
from langchain_core.language_models import FakeListChatModel
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode

from lcel import RunnableLambda
from lcel.llm import AIMessage, BaseMessage, HumanMessage, StrOutputParser, tool
from tests.llm.server import asks, says
from tests.support import call, modes, output, run_python


@tool
def weather(
    city: str, state: Annotated[dict, InjectedState], id: Annotated[str, tools.InjectedToolCallId]
) -> str:
    """Tell the weather."""
    return f"Rain in {city}, for {id} after {len(state['messages'])} messages"


@modes("invoke", "ainvoke")
def test_our_model_and_tool_make_an_agent_in_their_graph(server, model, mode):
    server.script.append(
        says(calls=[asks("weather", '{"city": "Oslo"}'), asks("weather", "{}", "c2")])
    )
    graph = StateGraph(MessagesState).add_node(ToolNode([weather]))
    graph.add_node("ask", lambda s: {"messages": model.bind_tools([weather]).invoke(s["messages"])})
    app = graph.add_edge(START, "ask").add_edge("ask", "tools").compile()
    *_, good, bad = call(app, mode, {"messages": "hi"})["messages"]
    assert good.content == "Rain in Oslo, for c1 after 2 messages"
    assert (bad.status, "city" in bad.content) == ("error", True)
    assert list(server.requests[0]["tools"][0]["function"]["parameters"]["properties"]) == ["city"]


def test_our_tool_answers_in_their_class_under_their_step_when_a_config_is_passed_on():
    @tool
    def double(n: int) -> int:
        """Double a number."""
        return 2 * n

    ours = RunnableLambda(lambda request, config: double.invoke(request, config))
    theirs = runnables.RunnableLambda(lambda request, config: ours.invoke(request, config))
    request = {"type": "tool_call", "name": "double", "args": {"n": 2}, "id": "c1"}
    assert type(theirs.invoke(request)) is messages.ToolMessage
    assert type(ours.invoke(request)) is not messages.ToolMessage


def test_their_tool_can_be_bound_to_our_model(server, model):
    @tools.tool
    def double(n: int) -> int:
        """Double."""
        return 2 * n

    server.script.append(says(calls=[asks("double", '{"n": 2}')]))
    chain = model.bind_tools([double]) | (lambda reply: reply.tool_calls) | double.map()
    assert [each.content for each in chain.invoke([messages.HumanMessage("hi")])] == ["4"]


@modes("invoke", "ainvoke", "stream", "astream")
def test_their_handlers_hear_our_model_in_their_classes(server, model, mode):
    server.script.append(says("a", "b"))
    usage, tracer = UsageMetadataCallbackHandler(), RunCollectorCallbackHandler()
    usage.raise_error = tracer.raise_error = True
    chain = ChatPromptTemplate.from_template("{x}") | model | StrOutputParser()
    assert output(chain, mode, {"x": "hi"}, {"callbacks": [usage, tracer]}) == "ab"
    assert usage.usage_metadata["tiny"]["total_tokens"] == 7
    (root,) = tracer.traced_runs
    assert sorted(each.run_type for each in root.child_runs) == ["llm", "parser", "prompt"]


def test_our_model_streams_into_their_events(server, model):
    server.script.append(says("a", "b"))
    events = call(ChatPromptTemplate.from_template("{x}") | model, "astream_events", {"x": "hi"})
    tokens = [each["data"]["chunk"] for each in events if each["event"] == "on_chat_model_stream"]
    assert [each.content for each in tokens] == ["a", "b", ""]


def test_their_model_invoked_inside_our_step_streams_into_our_events():
    step = RunnableLambda(
        lambda text: FakeListChatModel(responses=["ok"]).invoke([AIMessage(text)])
    )
    events = call(step, "astream_events", "hi", include_types=["chat_model"])
    assert "".join(e["data"]["chunk"].content for e in events if "chunk" in e["data"]) == "ok"


@pytest.mark.parametrize("order", [1, -1])
def test_a_tool_passes_for_theirs_whichever_library_is_imported_first(order):
    imports = ["from lcel.llm import tool", "from langchain_core.tools import BaseTool"][::order]
    check = "print(isinstance(tool('one', description='Add.')(lambda: 1), BaseTool))"
    assert run_python("-c", "; ".join([*imports, check])) == "True\n"


def test_their_messages_pass_for_ours_of_the_same_name():
    reply = FakeListChatModel(responses=["a"]).invoke("hi")
    kinds = (BaseMessage, AIMessage, HumanMessage)
    assert [isinstance(reply, kind) for kind in kinds] == [True, True, False]


@modes()
@pytest.mark.parametrize("head", [RunnableLambda, runnables.RunnableLambda])
def test_their_parsers_read_our_models_reply_in_either_pipe(server, model, mode, head):
    server.script += [says("a, ", "b")] * 2
    chain = head(str) | model.with_retry() | output_parsers.CommaSeparatedListOutputParser()
    assert output(chain, mode, "hi") == ["a", "b"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning")
def test_their_history_wrapper_stores_our_models_reply(server, model):
    server.script.append(says("a"))
    store = chat_history.InMemoryChatMessageHistory()
    chat = runnables.RunnableWithMessageHistory(RunnableLambda(list) | model, lambda _: store)
    chat.invoke("hi", {"configurable": {"session_id": "1"}})
    assert [each.content for each in store.messages] == ["hi", "a"]


def test_our_model_keeps_to_our_classes_when_only_our_steps_call_it(server, model):
    server.script.append(says("a"))
    step = RunnableLambda(lambda text, config: model.invoke(text, config))
    assert type(step.invoke("hi", {"callbacks": [UsageMetadataCallbackHandler()]})) is AIMessage


@modes("invoke", "ainvoke", "stream", "astream")
def test_their_usage_counter_hears_our_model(server, model, mode):
    server.script.append(says("Hi"))
    with get_usage_metadata_callback() as counter:
        output(model | StrOutputParser(), mode, "Hi")
    assert counter.usage_metadata["tiny"]["total_tokens"] == 7


def test_their_plain_tool_is_offered_with_its_one_text(server, model):
    server.script.append(says(""))
    search = tools.Tool("search", str.upper, "Search.")
    model.bind_tools([search]).invoke("Hi")
    offered = server.requests[0]["tools"][0]["function"]["parameters"]["properties"]
    assert search.invoke(dict.fromkeys(offered, "owls")) == "OWLS"
