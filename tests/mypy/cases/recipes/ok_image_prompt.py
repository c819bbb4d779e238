"""A prompt with content blocks."""


from langchain_core.language_models import FakeListChatModel

from lcel.llm import ChatPromptTemplate, StrOutputParser

prompt = ChatPromptTemplate.from_messages(
    [
        ("system", "Describe the picture."),
        ("user", [{"type": "text", "text": "{question}"}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,{image_data}"}}]),
    ]
)
describe = prompt | FakeListChatModel(responses=["A cat"]) | StrOutputParser()
print(describe.invoke({"question": "What is it?", "image_data": "AAAA"}))
