"""Programs that take their chains from lcel, and keep LangChain's models and helpers."""

import asyncio
import subprocess
import sys
from typing import Annotated, TypedDict

import pytest
from langchain_core import callbacks as their_callbacks
from langchain_core import chat_history as their_history
from langchain_core import messages as their_messages
from langchain_core import prompts as their_prompts
from langchain_core import runnables as their_runnables
from langchain_core.documents import Document
from langchain_core.language_models import LLM, FakeListChatModel
from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langchain_core.retrievers import BaseRetriever
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph import graph as their_graph
from pydantic import BaseModel

from lcel import RunnableGenerator, RunnableLambda, RunnablePassthrough
from lcel.llm import (
    AIMessage,
    ChatPromptTemplate,
    HumanMessage,
    JsonOutputParser,
    PromptTemplate,
    RunnableWithMessageHistory,
    StrOutputParser,
    SystemMessage,
    tool,
)


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document(f"about {query}")]


class EchoLLM(LLM):
    _llm_type = "echo"

    def _call(self, prompt, stop=None, run_manager=None, **kwargs):
        return prompt


def joined(documents):
    return " ".join(document.page_content for document in documents)


def shout(chunks):
    for chunk in chunks:
        yield chunk.upper()


def test_their_model_streams_between_our_prompt_and_our_parser():
    model = FakeListChatModel(responses=["yes"])
    chain = ChatPromptTemplate.from_template("Is {x} so?") | model | StrOutputParser()
    assert [chunk for chunk in chain.stream({"x": "it"}) if chunk] == ["y", "e", "s"]


def test_our_step_keeps_streaming_on_the_right_of_their_pipe():
    chain = FakeListChatModel(responses=["yes"]) | StrOutputParser() | RunnableGenerator(shout)
    assert [chunk for chunk in chain.stream("well?") if chunk] == ["Y", "E", "S"]


@pytest.mark.parametrize("prompts", [their_prompts.ChatPromptTemplate, ChatPromptTemplate])
def test_a_dict_of_their_retriever_and_our_steps_feeds_either_prompt(prompts):
    chain = (
        {"context": Shelf() | joined, "question": RunnablePassthrough()}
        | prompts.from_template("{context}: {question}")
        | ParrotFakeChatModel()
        | StrOutputParser()
    )
    assert chain.batch(["owls", "bees"]) == ["about owls: owls", "about bees: bees"]


def test_mixing_works_when_lcel_is_imported_before_langchain():
    program = (
        "from lcel import RunnableLambda as Ours\n"
        "from langchain_core.runnables import RunnableLambda as Theirs\n"
        "assert (Theirs(abs) | Ours(str)).invoke(-1) == '1'"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_our_step_can_be_their_fallback():
    broken = their_runnables.RunnableLambda(lambda x: 1 / 0)
    assert broken.with_fallbacks([RunnableLambda(str)]).invoke(1) == "1"


def test_their_reply_passes_through_our_steps_as_it_is():
    reply = their_messages.AIMessage("hi", response_metadata={"model": "m"})
    chain = RunnableLambda(lambda _: reply) | RunnablePassthrough()
    assert chain.invoke(None) is reply


def test_their_model_takes_our_messages_directly():
    reply = ParrotFakeChatModel().invoke([SystemMessage("Be brief."), HumanMessage("hello")])
    assert (reply.type, reply.content) == ("human", "hello")


def test_a_text_model_gets_a_string_prompt_with_no_role_in_front():
    prompt = PromptTemplate(template="Define {word}.", input_variables=["word"])
    assert (prompt | EchoLLM() | StrOutputParser()).invoke({"word": "owl"}) == "Define owl."


def test_our_template_takes_their_entries_and_placeholder_tuples():
    prompt = ChatPromptTemplate(
        [
            their_prompts.SystemMessagePromptTemplate.from_template("You are {who}."),
            ("placeholder", "{history}"),
            ("human", "{question}"),
        ]
    )
    values = {"who": "Owl", "history": [their_messages.AIMessage("Hoo.")], "question": "Why?"}
    assert [(message.type, message.content) for message in prompt.invoke(values).to_messages()] == [
        ("system", "You are Owl."),
        ("ai", "Hoo."),
        ("human", "Why?"),
    ]


def test_the_parser_takes_the_text_of_content_blocks():
    blocks = [{"type": "reasoning", "reasoning": "hm"}, {"type": "text", "text": "Four."}]
    assert StrOutputParser().invoke(their_messages.AIMessage(blocks)) == "Four."


def test_pydantic_object_describes_the_format_and_the_result_is_still_a_dict():
    class Grade(BaseModel):
        score: int

    parser = JsonOutputParser(pydantic_object=Grade)
    assert "score" in parser.get_format_instructions()
    assert parser.parse('{"score": 3}') == {"score": 3}


@pytest.mark.filterwarnings("ignore:The class `InMemoryChatMessageHistory` was deprecated")
def test_their_history_store_is_given_their_message_classes():
    store = their_history.InMemoryChatMessageHistory()
    chat = RunnableWithMessageHistory(
        RunnableLambda(lambda row: {"answer": row["question"].upper()}),
        lambda session_id: store,
        input_messages_key="question",
        history_messages_key="history",
        output_messages_key="answer",
    )
    chat.invoke({"question": "hi"}, {"configurable": {"session_id": "s"}})
    assert store.messages == [their_messages.HumanMessage("hi"), their_messages.AIMessage("HI")]


def test_their_handler_sees_one_tree_with_our_runs_and_theirs():
    parents = {}

    class Tree(their_callbacks.BaseCallbackHandler):
        def on_chain_start(self, serialized, inputs, *, run_id, parent_run_id=None, **kwargs):
            parents[run_id] = parent_run_id

        on_chat_model_start = on_chain_start

    chain = ChatPromptTemplate.from_template("{x}") | ParrotFakeChatModel() | StrOutputParser()
    chain.invoke({"x": "hi"}, {"callbacks": [Tree()]})
    root, *steps = parents
    assert parents[root] is None
    assert [parents[step] for step in steps] == [root] * 3


def test_their_runs_appear_in_our_event_stream():
    chain = RunnablePassthrough() | Shelf() | joined | FakeListChatModel(responses=["ok"])

    async def kinds():
        return {event["event"] async for event in chain.astream_events("owls")}

    assert {"on_retriever_end", "on_chat_model_stream"} <= asyncio.run(kinds())


def test_our_tool_can_be_bound_to_their_models():
    @tool
    def weather(city: str) -> str:
        """Tell the weather."""
        return f"Rain in {city}"

    described = convert_to_openai_tool(weather)["function"]
    assert (described["name"], described["description"]) == ("weather", "Tell the weather.")
    assert described["parameters"]["required"] == ["city"]


def test_our_pipe_is_a_langgraph_node_and_may_return_our_messages():
    class Chat(TypedDict):
        messages: Annotated[list, their_graph.add_messages]

    node = RunnableLambda(lambda state: state["messages"][-1].content) | (
        lambda text: {"messages": [AIMessage(text.upper())]}
    )
    graph = (
        their_graph.StateGraph(Chat).add_node("reply", node).add_edge(their_graph.START, "reply")
    )
    state = graph.compile().invoke({"messages": [HumanMessage("hi")]})
    assert [(message.type, message.content) for message in state["messages"]] == [
        ("human", "hi"),
        ("ai", "HI"),
    ]
