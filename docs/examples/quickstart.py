"""A prompt, a model and a parser, and then a broken variant of them under the checker."""

import subprocess
import sys
import tempfile
from pathlib import Path

from lcel.llm import ChatPromptTemplate, ScriptedChatModel, StrOutputParser

prompt = ChatPromptTemplate.from_template("Write a {mood} slogan for {product}.")
# It needs no server. ChatOpenAI(model=...) can take its place, or any of LangChain's models.
model = ScriptedChatModel(["Rain or shine, mostly rain."])
chain = prompt | model | StrOutputParser()


def slogan() -> str:
    return chain.invoke({"product": "umbrellas", "mood": "dry"})


def check_a_broken_variant() -> str:
    """What the checker says of this very file, once the call has another name for a key."""
    source = Path(__file__).read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "broken.py").write_text(source.replace('"mood":', '"tone":', 1), "utf-8")
        command = [sys.executable, "-m", "lcel", "check", "--cache-dir=.cache", "broken.py"]
        checked = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return checked.stdout or checked.stderr


if __name__ == "__main__":
    print(f"The chain gives: {slogan()}")
    print(f'\nWith "tone" for "mood" in the call, lcel check says:\n{check_a_broken_variant()}')
