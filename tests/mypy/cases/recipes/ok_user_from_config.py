"""A step reads the user from the config."""

from operator import itemgetter


from lcel import RunnableConfig, RunnableLambda, RunnablePassthrough
from lcel.llm import PromptTemplate


def search(question: str, config: RunnableConfig) -> list[str]:
    return [f"{config['configurable']['user']}: {question.strip()}"]


pipeline = (
    {"notes": itemgetter("question") | RunnableLambda(search), "question": itemgetter("question")}
    | RunnablePassthrough.assign(notes=lambda x: "; ".join(x["notes"]))
    | PromptTemplate.from_template("{notes} {question}")
).with_config(run_name="personal")
print(pipeline.invoke({"question": "why?"}, config={"configurable": {"user": "ada"}}).to_string())
