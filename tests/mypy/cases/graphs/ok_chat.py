"""A chat takes messages in any form, and a pipe can be its node."""


from langchain_core.language_models import FakeListChatModel

from lcel.llm import PromptTemplate
from lcel.graph import START, MessagesState, StateGraph


class Chat(MessagesState):
    topic: str


reply = PromptTemplate.from_template("On {topic}") | FakeListChatModel(responses=["Hi"])
graph = StateGraph(Chat).add_node("greet", lambda state: {"messages": "Hello"})
graph.add_node("reply", reply | (lambda message: {"messages": message}))
graph.add_edge(START, "greet").add_edge("greet", "reply")
print(graph.compile().invoke({"messages": [("user", "hi")], "topic": "owls"})["messages"][-1].content)
