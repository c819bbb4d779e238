"""The same values are offered to two prompts, and each uses only some of them."""

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage

JUDGE = "Say whether {reply!r} answers {question!r}."
TONE = "Is {reply} polite?"


def ask_judge(question, reply):
    text = JUDGE.format(question=question, reply=reply)
    values = {"question": question, "reply": reply}
    text += TONE.format(**values)
    assert reply in text
    return FakeListChatModel(responses=["yes"]).invoke([HumanMessage(text)])


print(ask_judge("Capital of Peru?", "Lima"))
