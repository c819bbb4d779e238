"""One input of the batch lacks a variable."""

from langchain_core.language_models import FakeListChatModel

from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])

translate = ChatPromptTemplate.from_template("Put {text} into {language}") | model | StrOutputParser()
print(translate.batch([{"text": "tea", "language": "Welsh"}, {"text": "rice"}]))  # E
print(
    translate.batch(
        [{"text": text, "language": "Welsh"} for text in ("a", "b")], config={"max_concurrency": 2}
    )
)
