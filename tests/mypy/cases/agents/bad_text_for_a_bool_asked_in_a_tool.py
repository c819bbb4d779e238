"""A tool asks for a bool, and a service's method answers with text."""
from lcel import RunnableConfig
from lcel.graph import START, Command, InMemorySaver, MessagesState, StateGraph, ToolNode, interrupt, tools_condition
from lcel.llm import AIMessage, ScriptedChatModel, tool


@tool
def pay(amount: int) -> str:
    """Pay."""
    return "paid" if interrupt("Pay?", bool) else "no"  # E


model = ScriptedChatModel([AIMessage("", tool_calls=[{"name": "pay", "args": {"amount": 1}}]), "ok"]).bind_tools([pay])


def think(state: MessagesState) -> MessagesState:
    return {"messages": [model.invoke(state["messages"])]}


class Desk:
    def __init__(self) -> None:
        graph = StateGraph(MessagesState)
        graph.add_node("think", think)
        graph.add_node("tools", ToolNode([pay]))
        graph.add_edge(START, "think")
        graph.add_conditional_edges("think", tools_condition)
        graph.add_edge("tools", "think")
        self.app = graph.compile(checkpointer=InMemorySaver())
        self.config: RunnableConfig = {"configurable": {"thread_id": "1"}}

    def start(self) -> None:
        self.app.invoke({"messages": ["pay"]}, self.config)

    def decide(self, decision: str) -> None:
        for _ in self.app.stream(Command(resume=decision), self.config):  # E
            pass


desk = Desk()
desk.start()
desk.decide("yes")
