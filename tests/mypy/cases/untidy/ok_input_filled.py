"""The input is filled by a helper."""
from lcel import RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate

def fill(d):
    d["lang"] = "en"
def run(llm):
    args = {"q": "a"}
    fill(args)
    return (ChatPromptTemplate.from_template("{q} {lang}") | llm).invoke(args)
run(RunnableLambda(lambda _: AIMessage("x")))
