"""Escaped braces in an f-string."""
from lcel import RunnableLambda
from lcel.llm import AIMessage, HumanMessage, ChatPromptTemplate, MessagesPlaceholder

role = "judge"
p = ChatPromptTemplate.from_messages([("system", f"You are {role}. Reply {{{{\"s\": 1}}}}"), ("placeholder", "{history}"), MessagesPlaceholder("pad", optional=True), HumanMessage("{raw}"), ("human", "{q}")])
(p | RunnableLambda(lambda _: AIMessage("x"))).invoke("hi") if False else (p | RunnableLambda(lambda _: AIMessage("x"))).invoke({"q": "a"})
