"""The method leaves out a variable."""

import textwrap

from langchain_core.language_models import BaseChatModel, FakeListChatModel

from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])


class Tutor:
    TEMPLATE = textwrap.dedent("""
        Teach {subject} to a {level} pupil.
    """).strip()

    def __init__(self, llm: BaseChatModel) -> None:
        self.prompt = ChatPromptTemplate.from_template(self.TEMPLATE)
        self.lesson = self.prompt | llm | StrOutputParser()

    def teach(self, subject: str) -> str:
        return self.lesson.invoke({"subject": subject})  # E


print(Tutor(model).teach("Welsh"))
