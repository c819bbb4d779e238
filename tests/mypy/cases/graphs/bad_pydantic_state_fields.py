from pydantic import BaseModel

from lcel.graph import START, StateGraph


class State(BaseModel):
    n: int = 0


graph = StateGraph(State).add_node("up", lambda state: {"m": state.n + 1})  # E
graph.add_edge(START, "up").compile().invoke({"n": 1})
