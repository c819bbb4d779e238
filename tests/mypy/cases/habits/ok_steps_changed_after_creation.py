"""A dict of steps and a list of messages grow before they are used."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

from lcel import RunnableLambda
from lcel.llm import ChatPromptTemplate, PromptTemplate


def shout(text: str) -> str:
    return text.upper()


def words(text: str) -> list[str]:
    return text.split()


steps: dict[str, Any] = {"loud": shout}
steps["parts"] = words
grown: dict[str, Callable[[str], str]] = {"loud": shout}
grown.update(quiet=str.lower)


def add_title(found: dict[str, Callable[[str], str]]) -> None:
    found["title"] = str.title


filled: dict[str, Callable[[str], str]] = {"loud": shout}
add_title(filled)
messages = [("system", "Be {mood}."), ("human", "{unused}")]
messages[1] = ("human", "{text}")
template = "Describe {thing}"
template = template.replace("{thing}", "{item}")
values = {"mood": "kind"}
values["text"] = "Hi"
print((RunnableLambda(shout) | steps | itemgetter("parts")).invoke("a"))
print((RunnableLambda(shout) | grown | itemgetter("quiet")).invoke("a"))
print((RunnableLambda(shout) | filled | itemgetter("title")).invoke("a"))
print(ChatPromptTemplate.from_messages(messages).invoke(values))
print(PromptTemplate.from_template(template).invoke({"item": "tea"}))
