from operator import itemgetter
from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda, RunnablePassthrough
from langchain_unheard_of import ChatUnheardOf
from langchain_unknown import ChatUnknown, UnknownLLM
from pydantic import BaseModel

prompt = ChatPromptTemplate.from_template("{topic}")


def either_model(is_local):
    if is_local:
        return ChatUnknown()
    return ChatUnheardOf()


def reply(is_local):
    chain = prompt | either_model(is_local)
    return chain.invoke({"topic": "cats"}).strip()  # error: misused-value


def text():
    return (prompt | UnknownLLM()).invoke({"topic": "cats"}).strip()


def filled_too_early():
    return prompt.format(topic="cats") | ChatUnknown()  # error: not-a-step


class Grade(BaseModel):
    score: str


def graded_by_a_missing_provider(is_local):
    grader = prompt | either_model(is_local).with_structured_output(Grade)
    return grader.invoke({"topic": "cats"}) == "yes"  # error: futile-test


def graded_by_any_model(model):
    return model.with_structured_output(Grade).invoke("Grade it")["score"]  # error: misused-value


def answered_by_any_model(model: Any, tools):
    chain = prompt | model.bind_tools(tools)
    return chain.invoke({"topic": "cats"}).get("content")  # error: misused-value


def widely_declared(is_local) -> BaseLanguageModel:
    return either_model(is_local)


def answered_by_a_widely_declared_model(is_local):
    chain = prompt | widely_declared(is_local)
    return chain.invoke({"topic": "cats"}).strip()  # error: misused-value


def in_single_braces():
    return ChatPromptTemplate.from_template(f"Answer {question}")  # error: bad-template


def without_fields(model):
    return model.with_structured_output(list[str])  # error: wrong-argument


def nested_by_a_passthrough(search):
    return {
        "found": itemgetter("topic") | RunnableLambda(search),
        "topic": RunnablePassthrough(),  # error: wrong-input
    } | prompt


def nested_by_its_call():
    chain = {"topic": RunnablePassthrough()} | prompt
    chain.invoke("cats")
    chain.invoke({"topic": "cats"})  # error: wrong-input


def in_either_language(is_french):
    if is_french:
        text = "Parle de {topic}, {name}."
    else:
        text = "Talk about {topic}."
    return ChatPromptTemplate.from_template(text) | either_model(is_french)


def from_a_factory(is_french):
    chain = in_either_language(is_french)
    chain.invoke({"name": "Ada"})  # error: missing-key
    return chain.invoke({"topic": "cats"})["content"]  # error: misused-value
