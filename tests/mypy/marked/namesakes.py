"""The only `invoke` of a module need not be a call of the method that it defines."""

from langchain_core.language_models import BaseChatModel
from langchain_core.prompts import PromptTemplate


class Mock:
    def invoke(self, messages):
        return messages[-1]["content"]


def ask(model: BaseChatModel):
    return model.invoke(PromptTemplate.from_template("{topic}").format(topic="tides"))
