"""A stray comma makes the instructions a tuple, whose repr goes into the prompt."""

from langchain_core.prompts import ChatPromptTemplate

rules = (  # E
    "Read the accounts. "  # E
    + "End with a table.",  # E
)  # E
prompt = ChatPromptTemplate([("system", "{rules}"), ("human", "{question}")]).partial(rules=rules)  # E
filled = prompt.invoke({"question": "Is Acme sound?"})
assert filled.to_messages()[0].text.startswith("Read")
