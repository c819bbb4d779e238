"""format is not given the name."""

from lcel.llm import PromptTemplate


def today() -> str:
    return "Monday"


prompt = PromptTemplate(
    template="A {mood} note for {day} to {name}",
    input_variables=["mood", "name"],
    partial_variables={"day": today},
)
print(prompt.format(mood="glad"))  # E
print(prompt.partial(mood="glad").invoke("Ada").to_string())
