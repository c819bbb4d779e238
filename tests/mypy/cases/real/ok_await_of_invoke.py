"""A sync invoke is awaited through a thread, and an ainvoke is awaited later."""

import asyncio

from langchain_core.language_models import FakeListChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate

chain = ChatPromptTemplate.from_template("Classify {text}") | FakeListChatModel(responses=["news"]) | StrOutputParser()


async def classify(text):
    pending = chain.ainvoke({"text": text})
    return await asyncio.to_thread(chain.invoke, {"text": text}), await pending


print(asyncio.run(classify("Rates rise")))
