"""Summarise the first document, then refine with each of the rest."""


from langchain_core.language_models import FakeListLLM

from lcel.llm import PromptTemplate, StrOutputParser

llm = FakeListLLM(responses=["short"])
first = PromptTemplate.from_template("Summarise {context}") | llm | StrOutputParser()
refine_template = """
So far: {existing_answer}
------------
{context}
"""
refine = PromptTemplate(template=refine_template, input_variables=["existing_answer", "context"]) | llm


def summarise(texts: list[str]) -> str:
    summary = first.invoke({"context": texts[0]})
    for text in texts[1:]:
        summary = refine.invoke({"existing_answer": summary, "context": text})
    return summary


print(summarise(["a", "b"]))
