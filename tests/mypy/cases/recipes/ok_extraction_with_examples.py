"""Extract a record, with examples in a placeholder."""


from langchain_core.language_models import FakeListChatModel
from pydantic import BaseModel

from lcel.llm import AIMessage, ChatPromptTemplate, HumanMessage, MessagesPlaceholder, PydanticOutputParser


class Person(BaseModel):
    name: str
    age: int | None = None


parser = PydanticOutputParser(pydantic_object=Person)
prompt = ChatPromptTemplate.from_messages(
    [("system", "Extract. {format}"), MessagesPlaceholder("examples"), ("human", "{text}")]
).partial(format=parser.get_format_instructions())
extract = prompt | FakeListChatModel(responses=['{"name": "Ada"}']) | parser
examples = [HumanMessage("Bo is 3."), AIMessage('{"name": "Bo", "age": 3}')]
person = extract.invoke({"text": "Ada came.", "examples": examples})
print(person.name.upper())
