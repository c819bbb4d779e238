"""A tuple of several values is put into a prompt on purpose."""

from langchain_core.prompts import ChatPromptTemplate

rules = (
    "Read the accounts. "
    + "End with a table."
)
prompt = ChatPromptTemplate([("system", "{rules}"), ("human", "{question}")]).partial(rules=rules)
years = (2023, 2024)
filled = prompt.invoke({"question": years})
assert filled.to_messages()[0].text.startswith("Read")
