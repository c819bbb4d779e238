"""A comprehension lacks a key."""
import asyncio
from lcel import RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate

async def run(llm, qs):
    chain = ChatPromptTemplate.from_template("{q} {ctx}") | llm
    return await chain.abatch([{"q": q} for q in qs])  # E
asyncio.run(run(RunnableLambda(lambda _: AIMessage("x")), ["a"]))
