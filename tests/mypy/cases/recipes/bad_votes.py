"""Sample several answers side by side, and take the commonest."""

from collections.abc import Iterable

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda, RunnableParallel
from lcel.llm import PromptTemplate, StrOutputParser


def commonest(answers: Iterable[str]) -> str:
    listed = [answer.strip() for answer in answers]
    return max(listed, key=listed.count)


ask = PromptTemplate.from_template("Solve {problem}") | FakeListChatModel(responses=["4"])
samples = RunnableParallel({f"try_{n}": ask | StrOutputParser() for n in range(3)})
vote = samples | (lambda row: row.values()) | commonest
checked = {"answer": vote, "raw": ask} | RunnableLambda(lambda row: commonest([row["answer"], row["raw"]]))  # E
print(checked.invoke({"problem": "2 + 2"}))
