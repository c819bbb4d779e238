from typing import Any

from lcel import RunnableParallel, RunnablePassthrough
from lcel.llm import PromptTemplate

seen: list[str] = []


def log(row: dict[str, Any]) -> None:
    seen.append(row["text"])


prompt = PromptTemplate.from_template("{day}: {text}")
row = RunnableParallel(text=RunnablePassthrough[str]())
(row | RunnablePassthrough(log) | prompt).invoke("rain")  # E
