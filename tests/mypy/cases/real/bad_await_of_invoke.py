"""The result of a sync invoke is awaited."""

import asyncio

from langchain_core.language_models import FakeListChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate

chain = ChatPromptTemplate.from_template("Classify {text}") | FakeListChatModel(responses=["news"]) | StrOutputParser()


async def classify(text):
    return await chain.invoke({"text": text})  # E


print(asyncio.run(classify("Rates rise")))
