"""A field's default is overridden."""
from lcel import RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate
from dataclasses import dataclass

@dataclass
class Cfg:
    template: str = "{q} {ctx}"
cfg = Cfg(template="{q}")
(ChatPromptTemplate.from_template(cfg.template) | RunnableLambda(lambda _: AIMessage("x"))).invoke({"q": "a"})
