"""The parser is left out, so the generator gets messages."""

from collections.abc import Iterator

from langchain_core.language_models import FakeListChatModel

from lcel.llm import ChatPromptTemplate

model = FakeListChatModel(responses=["yes"])


def items(chunks: Iterator[str]) -> Iterator[list[str]]:
    held = ""
    for chunk in chunks:
        *done, held = (held + chunk).split(",")
        yield from ([item.strip()] for item in done)
    yield [held.strip()]


prompt = ChatPromptTemplate.from_template("List kin of {animal}")
listed = prompt | model | items  # E
for found in listed.stream({"animal": "bear"}):
    print(found[0].title())
