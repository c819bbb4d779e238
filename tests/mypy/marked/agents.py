import operator
from typing import Annotated, TypedDict

from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest
from langchain_core.prompts import ChatPromptTemplate
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.unheard_of import UnheardOfSaver
from langgraph.graph import START, StateGraph

agent = create_agent("openai:gpt-5")


class State(TypedDict):
    messages: Annotated[list, operator.add]


def whole(state: State):
    return agent.invoke({"messages": state["messages"]})  # error: repeated-write


async def chat(state: State):
    result = await agent.ainvoke(state)
    return {"messages": result["messages"]}  # error: repeated-write


def last(state: State):
    return {"messages": agent.invoke(state)["messages"][-1:]}


def build(checkpointer=None):
    if checkpointer is None:
        checkpointer = InMemorySaver()
    builder = StateGraph(State).add_sequence([whole, chat, last]).add_edge(START, "whole")
    return builder.compile(checkpointer=checkpointer)


async def main():
    await build().ainvoke({"messages": []})  # error: missing-setting


def unopened():
    saver = UnheardOfSaver.from_conn_string("unheard-of://")
    builder = StateGraph(State).add_node(last).add_edge(START, "last")
    return builder.compile(checkpointer=saver)  # error: wrong-argument


def stateless():
    return StateGraph()  # error: wrong-argument


def compiled_but_declared_as_a_builder(graph: StateGraph):
    return graph.invoke({})


def only_ever_looked_for():
    for chunk in agent.stream({"messages": []}):
        if "messages" in chunk:  # error: unknown-key
            print(chunk["messages"])


def system_text(request: ModelRequest):
    return "Be brief" in (request.system_message or "")  # error: futile-test


def comma():
    system = ("You write essays of five paragraphs.",)  # error: stray-comma
    return ChatPromptTemplate.from_messages([("system", system)])


def past_chat(history):
    turns = [(each["role"], each["text"]) for each in history]  # error: data-in-template
    return ChatPromptTemplate.from_messages([("system", "Be brief."), *turns])


def past_chat_appended(history):
    turns = [("system", "Be brief.")]
    for each in history:
        turns.append((each.role, each.text))  # error: data-in-template
        turns.append((each.role, each.text.replace("{", "{{")))
    return ChatPromptTemplate.from_messages(turns)


class Saver(BaseCheckpointSaver):  # error: wrong-subclass
    async def aput(self, config, checkpoint, metadata, new_versions):
        return config


def either_saver(url):
    if url:
        return UnheardOfSaver.from_conn_string(url)
    return InMemorySaver()


def unopened_by_a_factory(url):
    return create_agent("openai:gpt-5", checkpointer=either_saver(url))  # error: wrong-argument


def only_old_keywords():
    StateGraph(State, input=State)
    return StateGraph(input=State, output=State)  # error: wrong-argument


def no_variables(page, model):
    prompt = ChatPromptTemplate.from_messages([("system", f"Sum up: {page}")])  # error: data-in-template
    return (prompt | model).invoke({})


def json_example(topic):
    print(f"{'topic':>10}")
    return f"""Rate {topic}, as in {"score": "high"}"""  # error: format-fields


class Wrapper:
    def run(self, **options):
        self.response = agent.invoke({"messages": []}, **options)

    def reply(self):
        return self.response.get("messages")


def another_middlewares_key(request: ModelRequest):
    state = request.state or {}
    return state.get("summary")
