"""A step needs a key that it is not given.

A prompt needs each variable of its template. A lambda, an `itemgetter` or a function that takes a
`TypedDict` needs the keys that it reads. The run raises `KeyError` when it gets to that step.

Bad:

    from langchain_core.prompts import PromptTemplate

    prompt = PromptTemplate.from_template("Write a {mood} slogan for {product}.")
    prompt.invoke({"product": "tea", "tone": "calm"})

Good:

    from langchain_core.prompts import PromptTemplate

    prompt = PromptTemplate.from_template("Write a {mood} slogan for {product}.")
    prompt.invoke({"product": "tea", "mood": "calm"})
"""
