"""A support desk on the web: an agent that streams its tokens, and asks before it pays.

    python refund_service.py --port 8000
    curl -N localhost:8000/threads/1/messages -d '{"text": "Please refund order 7"}'
    curl localhost:8000/threads/1
    curl -N localhost:8000/threads/1/answer -d '{"id": "THE QUESTION ID", "answer": true}'

It needs `pip install starlette uvicorn`. It has no login, and so listens to this machine only.
"""

import json
import re
import socket
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple, TypedDict

import uvicorn
from choose_model import chosen_model, parser_with_model_options
from pydantic import BaseModel, JsonValue, ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from lcel import RunnableConfig
from lcel.graph import (
    START,
    Command,
    InMemorySaver,
    Interrupt,
    MessagesState,
    Runtime,
    StateGraph,
    ThreadConflictError,
    ToolNode,
    get_runtime,
    interrupt,
    tools_condition,
)
from lcel.llm import AIMessage, AnyMessage, ChatModel, HumanMessage, tool


class Desk(NamedTuple):
    model: ChatModel
    refunded: set[int]


@tool
def refund(order: int) -> str:
    """Refund an order, if a person approves."""
    if not interrupt(f"Refund order {order}?", bool):
        return f"Order {order} is not refunded."
    get_runtime(Desk).context.refunded.add(order)
    return f"Order {order} is refunded."


async def think(state: MessagesState, runtime: Runtime[Desk]) -> MessagesState:
    model = runtime.context.model.with_timeout(60).bind_tools([refund])
    return {"messages": [await model.ainvoke(state["messages"])]}


graph = StateGraph(MessagesState, Desk).add_node(think).add_node(ToolNode([refund]))
graph.add_edge(START, "think").add_edge("tools", "think")
graph.add_conditional_edges("think", tools_condition)
agent = graph.compile(InMemorySaver())


class Said(BaseModel):
    text: str


class Answer(BaseModel):
    id: str
    answer: JsonValue


class Question(TypedDict):
    id: str
    text: str


def question(asked: Interrupt) -> Question:
    return {"id": asked.id, "text": asked.value}


def event(kind: str, data: object) -> str:
    """As JSON, the data has no line break, which would end the event."""
    return f"event: {kind}\ndata: {json.dumps(data)}\n\n"


def thread_of(request: Request) -> RunnableConfig:
    return {"configurable": {"thread_id": request.path_params["thread"]}}


async def events(
    given: MessagesState | Command, thread: RunnableConfig, desk: Desk
) -> AsyncGenerator[str]:
    """If the client leaves, the run is cancelled, and its request to the model with it."""
    run = agent.astream(given, thread, context=desk, stream_mode=["messages", "updates"])
    try:
        async with aclosing(run):
            async for chunk in run:
                if chunk[0] == "messages":
                    message, _ = chunk[1]
                    if isinstance(message, AIMessage) and message.text:
                        yield event("token", message.text)
                elif chunk[0] == "updates":
                    for asked in chunk[1].get("__interrupt__", ()):
                        yield event("question", question(asked))
    except (ValueError, ThreadConflictError) as refusal:  # Such as an answer that is no bool.
        yield event("refused", str(refusal))
    else:
        yield event("done", None)


def service(desk: Desk) -> Starlette:
    def streamed(given: MessagesState | Command, request: Request) -> Response:
        body = events(given, thread_of(request), desk)
        return StreamingResponse(body, media_type="text/event-stream")

    async def say(request: Request) -> Response:
        said = Said.model_validate_json(await request.body())
        return streamed({"messages": [HumanMessage(said.text)]}, request)

    async def answer(request: Request) -> Response:
        given = Answer.model_validate_json(await request.body())
        return streamed(Command(resume={given.id: given.answer}), request)

    async def show(request: Request) -> Response:
        snapshot = await agent.aget_state(thread_of(request))
        if not snapshot.values:
            return JSONResponse("There is no such thread.", 404)
        chat = [message.text for message in snapshot.values["messages"] if message.text]
        return JSONResponse({"chat": chat, "questions": [*map(question, snapshot.interrupts)]})

    async def unreadable(request: Request, error: Exception) -> Response:
        return JSONResponse(str(error), 400)

    routes = [
        Route("/threads/{thread}", show),
        Route("/threads/{thread}/messages", say, methods=["POST"]),
        Route("/threads/{thread}/answer", answer, methods=["POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={ValidationError: unreadable})


def scripted(messages: list[AnyMessage]) -> str | AIMessage:
    """It takes any number for an order to refund."""
    last = messages[-1]
    if last.type == "tool":
        return last.text
    if order := re.search(r"\d+", last.text):
        return AIMessage("", tool_calls=[{"name": "refund", "args": {"order": order[0]}}])
    return "Which order is it about?"


def main() -> None:
    parser = parser_with_model_options("A support desk on the web.")
    parser.add_argument("--port", type=int, default=8000, help="0 for any that is free")
    options = parser.parse_args()
    app = service(Desk(chosen_model(options, scripted), refunded=set()))
    with socket.create_server(("127.0.0.1", options.port)) as listener:
        print(f"Listening at http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
