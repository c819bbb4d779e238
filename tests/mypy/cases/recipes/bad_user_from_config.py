"""A step reads the user from the config."""

from operator import itemgetter


from lcel import RunnableConfig, RunnableLambda, RunnablePassthrough
from lcel.llm import PromptTemplate


def search(question: str, config: RunnableConfig) -> list[str]:
    return [f"{config['configurable']['user']}: {question.strip()}"]


pipeline = (  # E
    {"notes": itemgetter("question") | RunnableLambda(search), "question": itemgetter("question")}  # E
    | RunnablePassthrough.assign(notes=lambda x: "; ".join(x["notes"]) + len(x["notes"]))  # E
    | PromptTemplate.from_template("{notes} {question}")  # E
).with_config(run_name="personal")  # E
print(pipeline.invoke({"question": "why?"}, config={"configurable": {"user": "ada"}}).to_string())
