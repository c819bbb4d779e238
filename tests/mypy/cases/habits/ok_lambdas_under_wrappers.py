"""A lambda under bind, map or with_config is checked like any other."""

from lcel import RunnableLambda


def words(text: str) -> list[str]:
    return text.split()


def stars(n: int) -> str:
    return "*" * n


pipeline = (
    RunnableLambda(words)
    | RunnableLambda(lambda word: word.title()).map()
    | RunnableLambda(lambda parts, glue: glue.join(parts[:2])).bind(glue="-")
    | RunnableLambda(lambda text: len(text)).with_config(run_name="size").with_retry()
    | stars
)
assert pipeline.invoke("a b") == "***"
