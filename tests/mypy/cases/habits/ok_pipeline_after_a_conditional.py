"""A pipeline is still known after it has been one side of a conditional."""

import sys

from lcel.llm import PromptTemplate

short = PromptTemplate.from_template("{topic} for {reader}") | (lambda prompt: prompt.to_string())
long = PromptTemplate.from_template("{topic} in {words}") | (lambda prompt: prompt.to_string())
chosen = short if not sys.argv else long

assert chosen.invoke({"topic": "tides", "words": 9})
assert short.invoke({"topic": "tides", "reader": "me"})
