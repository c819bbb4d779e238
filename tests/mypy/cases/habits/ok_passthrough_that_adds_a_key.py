from typing import Any

from lcel import RunnableParallel, RunnablePassthrough
from lcel.llm import PromptTemplate


def stamp(row: dict[str, Any]) -> None:
    row["day"] = "Monday"


prompt = PromptTemplate.from_template("{day}: {text}")
row = RunnableParallel(text=RunnablePassthrough[str]())
(row | RunnablePassthrough(stamp) | prompt).invoke("rain")
(RunnablePassthrough(lambda x: x.update(day="Friday")) | prompt).invoke({"text": "sun"})
