"""The agent's state and a middleware's declare one key, and the one that wins has no reducer."""

import operator
from typing import Annotated, Any

from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage

Seen = Annotated[list[str], operator.add]


class Tracked(AgentState):
    seen: Seen


class Mine(AgentState):
    seen: list[str]  # E


class Viewer(AgentMiddleware):
    state_schema = Tracked

    def before_model(self, state, runtime):
        return {"seen": ["b.png"]}


model = FakeListChatModel(responses=["Nice"])
agent = create_agent(model, state_schema=Mine, middleware=[Viewer()])  # E
request: Any = {"messages": [HumanMessage("Look")], "seen": ["a.png"]}
assert agent.invoke(request)["seen"] == ["a.png", "b.png"]
