"""Parts of a graph that the program also uses by hand, or in several places."""

from typing import TypedDict
from uuid import uuid4

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Send


class State(TypedDict):
    text: str


def echo(state):
    return {"text": state["text"]}


# A node that is also called directly.


def answer(state):
    if isinstance(state, str):
        return state.upper()  # warning: not-an-update
    return {"text": state["text"], "size": 1}  # warning: dropped-write


def hinted(state):
    hint = state.get("hint", "")  # warning: unknown-key
    return {"text": hint + state["tone"]}  # error: unknown-key


direct = StateGraph(State).add_sequence([answer, hinted]).add_edge(START, "answer")
direct.compile().invoke({"text": "Hi"})
print(answer({"text": "Hi"})["size"], answer("Hi"), hinted({"hint": "a", "tone": "b"}))


def fan_out(state):
    return [Send("echo", state)]  # warning: not-an-update


idle = StateGraph(State).add_node(echo).add_node(fan_out)
idle.add_conditional_edges(START, fan_out, ["echo"]).compile()


# Routers that are shared.


def next_stage(state):
    if state["text"] == "new":
        return "draft"
    if state["text"] == "old":
        return "reviw"  # error: unknown-node
    return END


drafting = StateGraph(State).add_node("draft", echo)
drafting.add_conditional_edges(START, next_stage).compile()
reviewing = StateGraph(State).add_node("review", echo)
reviewing.add_conditional_edges(START, next_stage).compile()


def after_either(state):
    if state.get("verdict"):
        return "echo"
    return "judge" if state.get("verdikt") else END  # error: unknown-key


judged = StateGraph(State).add_node("judge", lambda state: {"verdict": True}).add_node(echo)
judged.add_edge(START, "judge").add_conditional_edges("judge", after_either)
judged.add_conditional_edges("echo", after_either).compile()


# A builder whose tables are edited, or only looked at.

edited = StateGraph(State).add_node("first", echo).add_node("last", echo)
del edited.nodes["last"]
edited.add_node("last", echo)
edited.nodes["middle"] = edited.nodes["first"]
edited.add_edge(START, "first").add_edge("first", "middle").add_edge("middle", "last").compile()

asked = StateGraph(State).add_node(echo).add_edge(START, "echo")
if "review" in asked.nodes:
    asked.add_edge("echo", "review")
asked.compile()

shown = StateGraph(State).add_node(echo).add_edge(START, "echo")
print(shown.nodes.keys(), shown.edges)
shown.add_edge("echo", "review").compile()  # error: unknown-node


# A saver.


def annotate(saver: BaseCheckpointSaver, config, checkpoint):
    saver.put(config, {**checkpoint, "owner": "Ann"}, {}, {})
    return saver.get(config)["owner"]


# Threads that never come back.

chat = StateGraph(MessagesState).add_node("reply", lambda state: {}).add_edge(START, "reply")
forgetful = chat.compile()


def once(text):
    config = {"configurable": {"thread_id": f"job-{uuid4()}"}}
    forgetful.invoke({"messages": [text]}, config)  # warning: missing-checkpointer


def talk(texts):
    config = {"configurable": {"thread_id": str(uuid4())}}
    for text in texts:
        forgetful.invoke({"messages": [text]}, config)  # error: missing-checkpointer


demo = StateGraph(MessagesState).add_node("reply", lambda state: {}).add_edge(START, "reply").compile()
demo.invoke({"messages": ["a"]}, {"configurable": {"thread_id": "1"}})  # warning: missing-checkpointer
demo.invoke({"messages": ["b"]}, {"configurable": {"thread_id": "2"}})  # error: missing-checkpointer
demo.invoke({"messages": ["c"]}, {"configurable": {"thread_id": "2"}})  # error: missing-checkpointer


class Note(TypedDict, total=False):
    answer: str


class Template:
    def __init__(self):
        builder = StateGraph(Note).add_sequence([("answer", self.answer), ("show", self.show)])
        builder.add_edge(START, "answer").compile().invoke({})

    def answer(self, state):
        raise NotImplementedError

    def show(self, state):
        print(state["answer"])
