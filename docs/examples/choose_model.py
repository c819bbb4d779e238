"""What the examples share: options that name a real model."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from lcel.llm import AIMessage, AnyMessage, ChatModel, ChatOpenAI, ScriptedChatModel


def parser_with_model_options(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("--url", help="of an OpenAI-compatible server: http://localhost:8080/v1")
    parser.add_argument("--model", default="default", help="the name of a model on that server")
    return parser


def chosen_model(
    options: Namespace, script: Callable[[list[AnyMessage]], str | AIMessage]
) -> ChatModel:
    if options.url is None:
        print("(Using a scripted model. Pass --url and --model for a real one.)", file=sys.stderr)
        return ScriptedChatModel(script)
    return ChatOpenAI(model=options.model, base_url=options.url, temperature=0, max_tokens=300)
