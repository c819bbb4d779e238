"""The mapped lambda takes each word for a list."""

from lcel import RunnableLambda


def words(text: str) -> list[str]:
    return text.split()


def stars(n: int) -> str:
    return "*" * n


pipeline = (  # E
    RunnableLambda(words)  # E
    | RunnableLambda(lambda word: word.append("!")).map()  # E
    | RunnableLambda(lambda parts, glue: glue.join(parts[:2])).bind(glue="-")  # E
    | RunnableLambda(lambda text: len(text)).with_config(run_name="size").with_retry()  # E
    | stars  # E
)  # E
assert pipeline.invoke("a b") == "***"
