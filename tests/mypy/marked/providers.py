from langchain_core.prompts import ChatPromptTemplate
from langchain_unheard_of import ChatUnheardOf
from langchain_unknown import ChatUnknown, UnknownLLM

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
