"""The dict in the variable misspells a key."""

from langchain_core.language_models import FakeListChatModel

from lcel.llm import AIMessage, ChatPromptTemplate, HumanMessage, MessagesPlaceholder

model = FakeListChatModel(responses=["yes"])

prompt = ChatPromptTemplate.from_messages(
    [MessagesPlaceholder("history"), ("human", "{question} in {n} words")]
)
inputs = {"history": [HumanMessage("Hi"), AIMessage("Hello")], "questions": "Why?", "n": 3}  # E
print((prompt | model).invoke(inputs).content)  # E
