"""The gathering step reads a key that the plan dropped."""

from operator import itemgetter

from langchain_core.language_models import FakeListChatModel

from lcel import RunnablePassthrough
from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])

plan = (
    ChatPromptTemplate.from_template("Argue about {input}")
    | model
    | StrOutputParser()
    | {"claim": RunnablePassthrough()}
)
pro = ChatPromptTemplate.from_template("For {claim}") | model | StrOutputParser()
con = ChatPromptTemplate.from_template("Against {claim}") | model | StrOutputParser()
final = (
    ChatPromptTemplate.from_messages([("ai", "{original}"), ("human", "{pro} {con}")])
    | model
    | StrOutputParser()
)
debate = plan | {"pro": pro, "con": con, "original": itemgetter("input")} | final  # E
print(debate.invoke({"input": "tabs"}))
