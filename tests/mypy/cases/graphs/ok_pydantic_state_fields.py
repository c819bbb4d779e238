from pydantic import BaseModel

from lcel.graph import START, StateGraph


class State(BaseModel):
    n: int = 0


graph = StateGraph(State).add_node("up", lambda state: {"n": state.n + 1})
graph.add_edge(START, "up").compile().invoke({"n": 1})
