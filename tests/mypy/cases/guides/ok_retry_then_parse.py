"""A flaky step is retried and a config is read by the step after it."""

from lcel import RunnableConfig, RunnableLambda


def words(text: str) -> list[str]:
    return text.split()


def fetch(url: str, timeout: float = 1.0) -> bytes:
    return url.encode() * int(timeout + 0)


def decode(body: bytes, config: RunnableConfig) -> str:
    return body.decode(config.get("configurable", {}).get("encoding", "utf-8"))


page = (
    RunnableLambda(fetch).with_retry(stop_after_attempt=2).bind(timeout=2).with_config(run_name="fetch")
    | decode
    | words
)
print(page.invoke("a b", {"configurable": {"encoding": "ascii"}}))
