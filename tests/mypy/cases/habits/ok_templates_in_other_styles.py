"""Message objects, partial values and formatted text are not misread."""

from lcel.llm import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate, SystemMessage

print(
    ChatPromptTemplate.from_messages([SystemMessage(content="Reply as {json}"), "{a} {b}"]).invoke(
        {"a": 1, "b": 2}
    )
)
print(ChatPromptTemplate.from_messages([("system", "No variables.")]).invoke({}))
print(ChatPromptTemplate.from_messages([MessagesPlaceholder("history")]).invoke([("human", "Hi")]))
print(PromptTemplate.from_template("{a} {b}").partial(**{"a": "1"}).invoke("2"))
print(PromptTemplate.from_template("{a} {b}").partial(a="1").invoke({"a": "3", "b": "2"}))
print(PromptTemplate.from_template("{a} {{b}}".format(a=1)).invoke({"b": "2"}))
