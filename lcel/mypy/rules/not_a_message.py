"""Something stands in a chat that is no message, or is not the message that was meant.

A model and `add_messages` take messages, texts, `(role, text)` pairs and dicts with a `role` and a
`content`. A list inside the list, a structured output or an unknown role raises. A bare text is the
user's, even if a model wrote it. A message that is formatted into a text shows all its fields.

Bad:

    from langchain_core.language_models import FakeListChatModel
    from langchain_core.messages import HumanMessage, SystemMessage

    model = FakeListChatModel(responses=["Hi"])
    history = [HumanMessage("Hello")]
    model.invoke([SystemMessage("Be brief."), history])

Good:

    from langchain_core.language_models import FakeListChatModel
    from langchain_core.messages import HumanMessage, SystemMessage

    model = FakeListChatModel(responses=["Hi"])
    history = [HumanMessage("Hello")]
    model.invoke([SystemMessage("Be brief."), *history])
"""

from collections.abc import Iterator

from mypy import nodes

from lcel.mypy.facts.records import Graph, Problem, Reducer
from lcel.mypy.values import chats
from lcel.mypy.values.trace import Trace

RAISES = ("NotImplementedError", "ValueError", "ValidationError")


def check(graph: Graph) -> Iterator[Problem]:
    updates = [(way.update, node.step.where) for node in graph.nodes for way in node.step.exits]
    updates += [(run.given.update, run.where) for run in graph.runs if run.given]
    for update, via in updates:
        for key, write in update.writes.items():
            channel = graph.channels.get(key)
            if channel and channel.reducer is Reducer.MESSAGES and write.value.kind != "pending":
                yield from (each._replace(via=via) for each in graph.faults_as_messages(write))


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    if isinstance(node, nodes.CallExpr):
        yield from chats.faults_in_call(trace, node)
    elif isinstance(node, nodes.DictExpr):
        yield from chats.faults_in_dict(trace, node)
