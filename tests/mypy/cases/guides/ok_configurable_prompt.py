"""Another prompt, with other variables, is chosen by the config."""

from langchain_core.language_models import FakeListChatModel

from lcel import ConfigurableField
from lcel.llm import PromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])

prompt = PromptTemplate.from_template("A joke on {topic}").configurable_alternatives(
    ConfigurableField(id="prompt"),
    default_key="joke",
    poem=PromptTemplate.from_template("A poem on {theme} in {form}"),
)
writer = prompt | model | StrOutputParser()
print(writer.invoke({"topic": "owls"}))
print(writer.with_config(configurable={"prompt": "poem"}).invoke({"theme": "owls", "form": "haiku"}))
