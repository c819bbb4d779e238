import asyncio
import inspect
import operator
from abc import ABC, abstractmethod
from enum import Enum
from typing import Annotated, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ChatMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import Runnable, RunnableConfig, RunnableParallel
from langchain_core.tools import BaseTool
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Send
from langsmith import Client
from pydantic import BaseModel

prompt = ChatPromptTemplate.from_template("{question}")


class State(TypedDict):
    topics: list[str]
    jokes: Annotated[list[str], operator.add]


def piped_in_place(model: BaseChatModel):
    chain = prompt | model
    chain |= StrOutputParser()
    chain.invoke({"question": "Why?"}).lower()


def piped_in_a_loop(model: BaseChatModel):
    chain = prompt | model
    for step in [StrOutputParser(), str.upper]:
        chain = chain | step
    chain.invoke({"question": "Why?"}).lower()


def piped_in_one_arm(model: BaseChatModel, is_parsed: bool):
    chain = prompt | model
    if is_parsed:
        chain = chain | StrOutputParser()
    answer = chain.invoke({"question": "Why?"})
    return answer.lower() if is_parsed else answer.content


def models_piped_on(first: BaseChatModel, second: BaseChatModel, is_parsed: bool):
    one, other = first, second
    one |= StrOutputParser()
    one.invoke("Hi").strip()
    if is_parsed:
        other = other.pipe(StrOutputParser())
        print("Parsing")
    return is_parsed and other.invoke("Hi").strip()


class Desk:
    def __init__(self, model: BaseChatModel):
        self.step = model

    def parse(self):
        self.step = self.step | StrOutputParser()

    def answer(self):
        return self.step.invoke("Hi").strip()


def items_replaced(model: BaseChatModel):
    both = RunnableParallel(joke=model, poem=model).invoke("Hi")
    both["joke"] = both["joke"].content
    both["joke"].strip()
    both["poem"].strip()  # error: misused-value
    replies = model.batch(["Hi", "Bye"])
    for index, reply in enumerate(replies):
        replies[index] = reply.content
    return " ".join(replies)


def appended_as_a_dict(state: MessagesState):
    state["messages"].append({"role": "user", "content": "Hi"})
    return state["messages"][-1]["content"]


def not_appended(state: MessagesState):
    return state["messages"][-1]["content"]  # error: misused-value


def typed_dicts_are_dicts():
    return RunnableConfig({"configurable": {"thread_id": "1"}}), MessagesState()


class Planner(BaseTool):
    def groups(self, plan: dict) -> int:
        return list(plan)

    def _run(self, plan: dict):
        return [group.upper() for group in self.groups(plan)]


async def asked_what_it_is(model: BaseChatModel):
    first = model.invoke("Hi")
    if inspect.isawaitable(first):
        await first
    second = model.invoke("Hi")
    if asyncio.iscoroutine(second):
        await second
    third = model.invoke("Hi")
    print(getattr(third, "content", None) or third["content"])
    fourth = model.invoke("Hi")
    if fourth.__class__ is str:
        fourth.strip()
    fifth = model.invoke("Hi")
    print(fifth.__class__.__name__, getattr(fifth, "tool_calls", []))
    fifth.strip()  # error: misused-value


def keywords_of_messages(messages: list[BaseMessage]):
    messages += [ChatMessage("Hi", role="guest")]
    reply = AIMessage("Hello", agent="desk")
    print(reply.agent, [each.role for each in messages if each.type == "chat"])
    print(reply.sender)  # error: misused-value


@entrypoint()
def repeat(text: str) -> str:
    return text * 2


async def results_that_are_no_state():
    repeat.invoke("ha").upper()
    (await repeat.ainvoke("ha")).upper()
    repeat.ainvoke("ha").upper()  # error: misused-value
    builder = StateGraph(State).add_node("joke", lambda state: {"jokes": ["Ha"]})
    graph = builder.add_edge(START, "joke").compile()
    graph.invoke({"topics": []}, stream_mode="updates")[0]
    graph.invoke({"topics": []}, output_keys="jokes")[0]
    graph.invoke({"topics": []})[0]  # error: misused-value


def joke(state):
    return {"jokes": [state["topic"]]}


def sent_to_a_computed_name():
    builder = StateGraph(State)
    for node in [joke]:
        builder.add_node(node.__name__, node)
    builder.add_conditional_edges(START, lambda state: [Send("joke", {"topic": "cats"})])
    return builder.compile()


def graded_by_a_stored_prompt(model: BaseChatModel):
    grader = Client().pull_prompt("someone/grader") | model
    print(grader.invoke({"answer": "Yes"})["score"])
    print((prompt | model).invoke({"question": "Why?"})["score"])  # error: misused-value


class Setup(BaseModel):
    setup: str


class Punchline(BaseModel):
    punchline: str


def shaped_anew(model: BaseChatModel, wants_a_setup, wants_a_punchline):
    if wants_a_setup:
        try:
            shaped = model.with_structured_output(Setup)
        except ValueError:
            raise SystemExit
        print(shaped.invoke("Cats").setup)
    if wants_a_punchline:
        try:
            shaped = model.with_structured_output(Punchline)
        except ValueError:
            raise SystemExit
        print(shaped.invoke("Cats").punchline)


class Tone(str, Enum):
    DRY = "dry"


def is_dry(tone: Tone):
    return tone == Tone.DRY


def a_text_for_its_member(model: BaseChatModel):
    is_dry((model | StrOutputParser()).invoke("Which tone?"))
    is_dry(model.invoke("Which tone?"))  # warning: wrong-argument


class Store(ABC):
    @abstractmethod
    def search(self): ...


class Index(BaseModel, arbitrary_types_allowed=True):
    store: Store


def of_an_abstract_class(step: Runnable[str, Index]):
    print(step.invoke("Cats").store.documents)
    print(step.invoke("Cats").documents)  # error: misused-value
