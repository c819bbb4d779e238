"""An untyped wrapper supplies a key."""
from lcel import Runnable, RunnableLambda, RunnablePassthrough
from lcel.llm import AIMessage, ChatPromptTemplate, StrOutputParser

def with_lang(chain):
    return RunnablePassthrough.assign(lang=lambda _: "en") | chain
def typed(chain: Runnable[dict, str]) -> Runnable[dict, str]:
    return RunnablePassthrough.assign(lang=lambda _: "en") | chain
c = ChatPromptTemplate.from_template("{q} {lang}") | RunnableLambda(lambda _: AIMessage("x")) | StrOutputParser()
with_lang(c).invoke({"q": "a"})
typed(c).invoke({"q": "a"})
