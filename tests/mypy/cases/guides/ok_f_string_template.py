"""An f-string puts values in before the template is read."""

from langchain_core.language_models import FakeListChatModel

from lcel.llm import ChatPromptTemplate

model = FakeListChatModel(responses=["yes"])

tone = "brief"
prompt = ChatPromptTemplate.from_messages(
    [("system", f"Be {tone}. Use {{context}}."), ("human", "{question}")]
)
print((prompt | model).invoke({"context": "none", "question": "Why?"}).content)
