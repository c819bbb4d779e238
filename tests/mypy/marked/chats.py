import asyncio
import json
from typing import Annotated, TypedDict

from langchain.chat_models import init_chat_model
from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel, BaseLLM
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage, trim_messages
from langchain_core.output_parsers import JsonOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableAssign
from langchain_core.tools import tool
from langgraph.graph import add_messages
from langgraph.store.base import BaseStore
from pydantic import BaseModel


class Verdict(BaseModel):
    score: int


class State(TypedDict):
    messages: Annotated[list, add_messages]


@tool
def search(query: str) -> list[str]:
    """Look it up."""
    return [query]


def list_in_a_list(model: BaseChatModel, state: State):
    model.invoke([SystemMessage("Be brief"), *state["messages"]])
    model.invoke([SystemMessage("Be brief"), state["messages"]])  # error: not-a-message


def roles(model: BaseChatModel):
    model.invoke([{"role": "user", "content": "Hi"}, ("assistant", "Hello")])
    model.invoke([{"role": "bot", "content": "Hi"}])  # error: not-a-message
    model.invoke([{"role": "user", "text": "Hi"}])  # error: not-a-message


def reply_as_a_dict(model: BaseChatModel):
    reply = model.invoke("Hi")
    json.dumps({"reply": reply.content})
    json.dumps({"reply": reply})  # error: wrong-argument
    json.loads(reply)  # error: wrong-argument
    return reply["content"]  # error: misused-value


def reply_in_a_test(model: BaseChatModel):
    reply = model.invoke("Hi")
    if reply.type == "assistant":  # error: futile-test
        return 1
    if reply == "yes":  # error: futile-test
        return 2
    return reply.content == "yes"


def declared_text(model: BaseChatModel) -> str:
    return model.invoke("Hi")  # error: wrong-return


def asked_what_it_is(model: BaseChatModel):
    reply = model.invoke("Hi")
    return reply.content if hasattr(reply, "content") else reply["content"]


def proven_message(chat):
    for item in chat:
        if isinstance(item, HumanMessage):
            print(item.get("content"))  # error: misused-value


def trimmed(chat: list[BaseMessage]):
    kept = trim_messages(chat, max_tokens=3, token_counter=len)
    return kept.content  # error: misused-value


def documents(found: list[Document]):
    "\n".join(each.page_content for each in found)
    return "\n".join(found)  # error: wrong-argument


def structured(model: BaseChatModel):
    verdict = model.with_structured_output(Verdict).invoke("Hi")
    print(verdict.score == "yes")
    print(verdict == "yes")  # error: futile-test
    return verdict.content  # error: misused-value


def parsed(model: BaseChatModel):
    chain = ChatPromptTemplate.from_template("{topic}") | model | JsonOutputParser()
    answer = chain.invoke({"topic": "cats"})
    print(answer["score"])
    return answer.score  # error: misused-value


def tool_results():
    found = search.invoke({"query": "cats"})
    print(found[0].upper())
    return found.content  # error: misused-value


def tool_message():
    ToolMessage({"rows": 3}, tool_call_id="1")
    return ToolMessage(content="done")  # error: wrong-argument


def dropped(model: BaseChatModel):
    model.bind_tools([search])  # error: unused-result
    return model.invoke("Hi")


def file_of_text_and_of_bytes(model: BaseChatModel):
    with open("a", "wb") as file:
        file.write(b"")
    with open("b", "w") as file:
        file.write(model.invoke("Hi").content)


def any_items(model: BaseChatModel):
    chat = ["Hi"]
    chat.append(model.invoke(chat))
    chat.extend([AIMessage("Hello")])


def stored_text(store: BaseStore):
    return store.get(("prompts",), "triage").value + " Be brief."


async def chat_model_declared_as_another(model: BaseLLM):
    return (await model.ainvoke("Hi")).content


async def summarise(model: BaseChatModel, text):
    print((await asyncio.wait_for(model.ainvoke(text), 60)).score)
    return (await model.ainvoke(text)).score


async def structured_but_declared_as_a_model(settings, texts):
    model = init_chat_model(model=settings.model, tags=[]).with_structured_output(Verdict).with_retry()
    return [summarise(model, text) for text in texts]


def model_of_unknown_settings(settings):
    return init_chat_model(settings.model, **settings.others).invoke("Hi").strip()  # error: misused-value


def joined(model: BaseChatModel, old: list[BaseMessage], new):
    model.bind_tools([search]).invoke(add_messages(old, new))


def reworded(model: BaseChatModel):
    try:
        model.bind_tools([])
        return model.invoke("Hi").strip()  # error: misused-value
    except (AttributeError, NotImplementedError):
        raise ValueError("This model will not do.")


def coerced_by_pydantic():
    return RunnableAssign({"size": len})


def perhaps_none(query: str | None):
    return search.invoke(query)


async def waited_for(model: BaseChatModel):
    return (await asyncio.wait_for(model.ainvoke("Hi"), 60)).strip()  # error: misused-value


def of_an_unknown_agent(agent):
    last = agent.invoke({"messages": []}).get("messages")[-1]
    print(last.content.strip(), last.content[0]["text"], json.loads(last.content))
    return last.content.feedback  # error: misused-value
