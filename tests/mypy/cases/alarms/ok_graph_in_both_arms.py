"""Each arm of an if names its own graph, and a closure in the second arm calls the second."""

from typing import TypedDict

from langgraph.graph import START, MessagesState, StateGraph


class Topic(TypedDict, total=False):
    topic: str
    report: str


talk = StateGraph(MessagesState).add_node("a", lambda s: {}).add_edge(START, "a")
learn = StateGraph(Topic).add_node("b", lambda s: {"report": s["topic"]}).add_edge(START, "b")


def run(mode, chat: StateGraph[MessagesState], study: StateGraph[Topic]):
    if mode == "chat":
        graph = chat.compile()
        return graph.invoke({"messages": []})
    else:
        graph = study.compile()

        def go():
            return graph.invoke({"topic": "tides"})

        return go()


print(run("study", talk, learn))
