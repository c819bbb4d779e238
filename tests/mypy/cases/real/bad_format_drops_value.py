"""str.format is given the data, but the prompt has no field for it, so the model never sees it."""

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage

JUDGE = "Say whether the reply below answers the question."


def ask_judge(question, reply):
    text = JUDGE.format(question=question, reply=reply)  # E
    assert reply in text
    return FakeListChatModel(responses=["yes"]).invoke([HumanMessage(text)])


print(ask_judge("Capital of Peru?", "Lima"))
