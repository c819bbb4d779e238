"""A dedented template lacks a key."""
from lcel import RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate

import textwrap
T = textwrap.dedent("""
    {q} in {lang}
""").strip()
def run(llm):
    args = {"q": "a", "language": "en"}
    return (ChatPromptTemplate.from_template(T) | llm).with_retry(stop_after_attempt=1).invoke(args)  # E
run(RunnableLambda(lambda _: AIMessage("x")))
