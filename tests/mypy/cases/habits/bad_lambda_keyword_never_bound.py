"""Nothing gives the lambda its second argument."""

from lcel import RunnableLambda


def words(text: str) -> list[str]:
    return text.split()


def stars(n: int) -> str:
    return "*" * n


pipeline = (  # E
    RunnableLambda(words)  # E
    | RunnableLambda(lambda word: word.title()).map()  # E
    | RunnableLambda(lambda parts, glue: glue.join(parts[:2]))  # E
    | RunnableLambda(lambda text: len(text)).with_config(run_name="size").with_retry()  # E
    | stars  # E
)  # E
assert pipeline.invoke("a b") == "***"
