"""Answer a question from your own text files. The sources stream first, and then the answer."""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from choose_model import chosen_model, parser_with_model_options

from lcel import RunnableParallel, RunnablePassthrough
from lcel.llm import AnyMessage, ChatPromptTemplate, StrOutputParser

PROMPT = ChatPromptTemplate(
    [("system", "Answer from these notes alone.\n\n{notes}"), ("human", "{question}")]
)


class Passage(NamedTuple):
    source: str
    text: str


def passages_of(path: Path) -> list[Passage]:
    try:
        paragraphs = re.split(r"\n\s*\n", path.read_text(encoding="utf-8-sig").strip())
    except (OSError, UnicodeError) as error:
        raise SystemExit(f"Cannot read {path} as UTF-8 text: {error}") from error
    return [Passage(f"{path.name}, paragraph {n}", text) for n, text in enumerate(paragraphs, 1)]


def terms(text: str) -> set[str]:
    """Words, and single characters in scripts that are written without spaces."""
    return set(re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{3,}", text.casefold()))


def search(passages: list[Passage], question: str) -> list[Passage]:
    """The three that share the most words with the question."""
    wanted = terms(question)
    scored = [(len(wanted & terms(each.text)), each) for each in passages]
    return [each for score, each in sorted(scored, key=lambda pair: -pair[0])[:3] if score]


def scripted(messages: list[AnyMessage]) -> str:
    """It quotes the best passage."""
    return messages[0].text.split("\n\n")[1] or "The notes do not say."


def main() -> None:
    parser = parser_with_model_options(__doc__)
    parser.add_argument("question", nargs="?", default="When is a stream retried?")
    parser.add_argument("files", nargs="*", type=Path, help="by default, lcel's own docs")
    options = parser.parse_args()
    paths: list[Path] = options.files or sorted(Path(__file__).parents[1].glob("*.md"))
    passages = [passage for path in paths for passage in passages_of(path)]

    answer = (
        RunnablePassthrough.assign(notes=lambda row: "\n\n".join(p.text for p in row["sources"]))
        | PROMPT
        | chosen_model(options, scripted)
        | StrOutputParser()
    )
    found = RunnableParallel(sources=partial(search, passages), question=RunnablePassthrough())
    for chunk in found.assign(answer=answer).stream(str(options.question)):
        for passage in chunk.get("sources", []):
            print(f"Source: {passage.source}")
        print(chunk.get("answer", ""), end="", flush=True)
    print()


if __name__ == "__main__":
    main()
