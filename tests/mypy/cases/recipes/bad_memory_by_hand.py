"""Load the history with assign, and append to it after the call."""


from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda, RunnablePassthrough
from lcel.llm import AIMessage, BaseMessage, ChatPromptTemplate, HumanMessage, MessagesPlaceholder, StrOutputParser, SystemMessage

history: list[BaseMessage] = []
prompt = ChatPromptTemplate.from_messages(
    [SystemMessage("Be kind {always}."), MessagesPlaceholder(variable_name="history"), ("human", "{input}")]
)


def load(_: object) -> dict[str, list[BaseMessage]]:
    return {"history": history}


chat = (  # E
    RunnablePassthrough.assign(history=RunnableLambda(load))  # E
    | prompt  # E
    | FakeListChatModel(responses=["Hi"])  # E
    | StrOutputParser()  # E
)  # E
for text in ("Hello", "Bye"):
    history += [HumanMessage(text), AIMessage(chat.invoke({"input": text}))]  # E
