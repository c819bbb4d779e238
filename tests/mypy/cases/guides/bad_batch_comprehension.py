"""The comprehension builds inputs with a misspelt key."""

from langchain_core.language_models import FakeListChatModel

from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])

translate = ChatPromptTemplate.from_template("Put {text} into {language}") | model | StrOutputParser()
print(translate.batch([{"text": "tea", "language": "Welsh"}, {"text": "rice", "language": "Thai"}]))
print(  # E
    translate.batch(  # E
        [{"txt": text, "language": "Welsh"} for text in ("a", "b")], config={"max_concurrency": 2}  # E
    )  # E
)  # E
