"""Let a model call tools until it has an answer, or until a step limit."""

from datetime import date

from choose_model import chosen_model, parser_with_model_options

from lcel import RunnableLambda
from lcel.llm import AIMessage, AnyMessage, HumanMessage, ToolCall, ToolMessage, tool


@tool
def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


@tool
def multiply(a: float, b: float) -> float:
    """Multiply two numbers."""
    return a * b


TOOLS = {each.name: each for each in (days_between, multiply)}


def answer(call: ToolCall) -> ToolMessage:
    """A model's mistake goes back to the model, so that it can try again."""
    try:
        message: ToolMessage = TOOLS[call["name"]].invoke(call)
    except (KeyError, ValueError) as error:
        return ToolMessage(repr(error), tool_call_id=call["id"] or "", status="error")
    return message


def scripted(messages: list[AnyMessage]) -> str | AIMessage:
    """It works out the default question, whatever it is asked."""
    match [message.text for message in messages if message.type == "tool"]:
        case []:
            name, args = "days_between", {"start": "2026-01-01", "end": "2026-03-01"}
        case [days]:
            name, args = "multiply", {"a": days, "b": "24"}
        case results:
            return f"{float(results[-1]):.0f} hours."
    return AIMessage("", tool_calls=[{"name": name, "args": args}])


def main() -> None:
    parser = parser_with_model_options(__doc__)
    parser.add_argument("question", nargs="?", default="Hours from 2026-01-01 to 2026-03-01?")
    parser.add_argument("--steps", type=int, default=5, help="the most calls of the model")
    options = parser.parse_args()
    model = chosen_model(options, scripted).bind_tools([*TOOLS.values()])

    messages: list[AnyMessage] = [HumanMessage(options.question)]
    for _ in range(options.steps):
        reply = model.invoke(messages)
        if not (reply.tool_calls or reply.invalid_tool_calls):
            print(reply.text)
            return
        results = RunnableLambda(answer).batch(reply.tool_calls)
        for call, result in zip(reply.tool_calls, results):
            print(f"{call['name']}({call['args']}) -> {result.text}")
        for bad in reply.invalid_tool_calls:
            results.append(ToolMessage(bad["error"], tool_call_id=bad["id"] or "", status="error"))
        messages += [reply, *results]
    raise SystemExit(f"No answer after {options.steps} steps.")


if __name__ == "__main__":
    main()
