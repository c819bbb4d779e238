"""The input dict, of mixed values, is built before the call."""

from langchain_core.language_models import FakeListChatModel

from lcel.llm import AIMessage, ChatPromptTemplate, HumanMessage, MessagesPlaceholder

model = FakeListChatModel(responses=["yes"])

prompt = ChatPromptTemplate.from_messages(
    [MessagesPlaceholder("history"), ("human", "{question} in {n} words")]
)
inputs = {"history": [HumanMessage("Hi"), AIMessage("Hello")], "question": "Why?", "n": 3}
print((prompt | model).invoke(inputs).content)
