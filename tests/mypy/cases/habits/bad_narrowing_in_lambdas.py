"""The lambda does not allow for None."""

from typing_extensions import NotRequired, TypedDict

from lcel import Runnable, RunnableLambda


def shout(text: str) -> str:
    return text.upper()


def stars(n: int) -> str:
    return "*" * n


class Reply(TypedDict):
    text: str | None
    note: NotRequired[str]


def reply(text: str) -> Reply:
    return {"text": text or None}


def either(text: str) -> int | str:
    return int(text) if text.isdigit() else text


def build(prefix: str | None) -> Runnable[str, str]:
    if prefix is None:
        prefix = ""
    step = RunnableLambda(lambda text: prefix + text)
    return RunnableLambda(shout) | step


print((RunnableLambda(reply) | (lambda r: r["text"].upper() if r["text"] else "") | shout).invoke("a"))
print((RunnableLambda(reply) | (lambda r: r["text"].strip()) | shout).invoke(""))  # E
print(
    (RunnableLambda(reply) | (lambda r: r["note"] if "note" in r else r.get("other", "")) | shout).invoke("a")
)
print((RunnableLambda(either) | (lambda v: v if isinstance(v, str) else stars(v)) | shout).invoke("2"))
print(build(None).invoke("a"))
