"""An agent that drafts a weekly report, and waits for a person to approve it.

    python weekly_report.py FOLDER              gather, judge the risks, draft, and pause
    python weekly_report.py FOLDER --answer yes  in a new process: publish, or with "no", discard

FOLDER holds sales.db, with a table sales(week, region, revenue), and notes in *.txt files.
If it does not exist, it is made with sample data.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, NamedTuple

from choose_model import chosen_model, parser_with_model_options

from lcel import RunnableConfig
from lcel.graph import (
    START,
    Command,
    MessagesState,
    RemainingSteps,
    Runtime,
    SqliteSaver,
    StateGraph,
    get_runtime,
    interrupt,
)
from lcel.llm import AIMessage, AnyMessage, ChatModel, ToolMessage, tool

TASK = "Gather this week's and last week's revenue and the notes. Then sum up the week."
CLOSING_STEPS = 2
"""The supersteps that must be left after gathering: `judge` and `approve`."""


class Context(NamedTuple):
    folder: Path
    model: ChatModel


class Report(MessagesState):
    steps_left: RemainingSteps
    draft: str
    outcome: str


@tool
def revenue(weeks_ago: int) -> dict[str, float]:
    """Revenue by region, for the latest week (0) or an earlier one."""
    database = (get_runtime(Context).context.folder / "sales.db").resolve().as_uri()
    query = """SELECT region, sum(revenue) FROM sales
               WHERE week = (SELECT max(week) FROM sales) - ? GROUP BY region"""
    with closing(sqlite3.connect(f"{database}?mode=ro", uri=True)) as connection:
        return dict(connection.execute(query, (weeks_ago,)))


@tool
def notes() -> list[str]:
    """Every line of the team's notes."""
    paths = sorted(get_runtime(Context).context.folder.glob("*.txt"))
    return [line for p in paths for line in p.read_text("utf-8-sig").splitlines() if line.strip()]


TOOLS = {each.name: each for each in (revenue, notes)}


def think(state: Report, runtime: Runtime[Context]) -> dict[str, Any]:
    return {"messages": runtime.context.model.invoke(state["messages"])}


def after_thinking(state: Report) -> Literal["gather", "judge"]:
    reply = state["messages"][-1]
    wants_more = isinstance(reply, AIMessage) and reply.tool_calls
    return "gather" if wants_more and state["steps_left"] >= 2 + CLOSING_STEPS else "judge"


def gather(state: Report) -> dict[str, Any]:
    reply = state["messages"][-1]
    answers: list[ToolMessage] = []
    for call in reply.tool_calls if isinstance(reply, AIMessage) else []:
        try:
            result = TOOLS[call["name"]].invoke(call["args"])
        except (KeyError, ValueError) as mistake:
            result = repr(mistake)
        # The artifact keeps the data as it is, for `judge`.
        about = {"tool": call["name"], **call["args"], "result": result}
        answers.append(ToolMessage(str(result), tool_call_id=call["id"] or "", artifact=about))
    return {"messages": answers}


def judge(state: Report) -> dict[str, Any]:
    """A risk is a region that is down by over a tenth, or a note that sounds like trouble."""
    found = [m.artifact for m in state["messages"] if isinstance(m, ToolMessage)]
    weeks = {f["weeks_ago"]: f["result"] for f in found if isinstance(f["result"], dict)}
    lines = [line for f in found if isinstance(f["result"], list) for line in f["result"]]
    now: dict[str, float] = weeks.get(0, {})
    before: dict[str, float] = weeks.get(1, {}) if 0 in weeks else {}
    risks = [
        f"{region} is down from {was:g} to {now.get(region, 0):g}"
        for region, was in before.items()
        if now.get(region, 0) < 0.9 * was
    ]
    risks += [line for line in lines if any(w in line.lower() for w in ("late", "blocked", "risk"))]
    last = state["messages"][-1]
    cut_short = isinstance(last, AIMessage) and last.tool_calls
    summary = "PARTIAL: the step limit came before all was gathered." if cut_short else last.text
    listed = "".join(f"- {risk}\n" for risk in risks) or f"None in {len(found)} lookups.\n"
    return {"draft": f"# Weekly report\n\n{summary}\n\n## Risks\n\n{listed}"}


def approve(state: Report, runtime: Runtime[Context]) -> dict[str, Any]:
    if not interrupt(state["draft"], bool):
        return {"outcome": "Discarded."}
    (path := runtime.context.folder / "report.md").write_text(state["draft"], "utf-8")
    return {"outcome": f"Published as {path}."}


graph = StateGraph(Report, Context).add_node(think).add_node(gather).add_sequence([judge, approve])
graph.add_edge(START, "think").add_edge("gather", "think")
graph.add_conditional_edges("think", after_thinking)


def scripted(messages: list[AnyMessage]) -> str | AIMessage:
    """It makes three lookups, one at a time."""
    results = [message.text for message in messages if message.type == "tool"]
    if len(results) < 2:
        return AIMessage("", tool_calls=[{"name": "revenue", "args": {"weeks_ago": len(results)}}])
    if len(results) == 2:
        return AIMessage("", tool_calls=[{"name": "notes", "args": {}}])
    return f"Revenue was {results[0]}, after {results[1]}."


def make_sample(folder: Path) -> None:
    folder.mkdir(parents=True)
    (folder / "team.txt").write_text("The new site is live.\nThe supplier is late again.\n")
    rows = [(1, "north", 100), (1, "south", 80), (2, "north", 110), (2, "south", 50)]
    with closing(sqlite3.connect(folder / "sales.db")) as connection, connection:
        connection.execute("CREATE TABLE sales (week, region, revenue)")
        connection.executemany("INSERT INTO sales VALUES (?, ?, ?)", rows)


def main() -> None:
    parser = parser_with_model_options("An agent that drafts a weekly report.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--answer", type=str.lower, choices=["yes", "no"])
    parser.add_argument("--steps", type=int, default=20, help="the most supersteps, from 3")
    options = parser.parse_args()
    if not options.folder.exists():
        make_sample(options.folder)
    model = chosen_model(options, scripted).bind_tools([*TOOLS.values()])
    context = Context(options.folder, model)
    config = RunnableConfig(configurable={"thread_id": "weekly"}, recursion_limit=options.steps)

    with SqliteSaver.from_conn_string(options.folder / "threads.db") as saver:
        app = graph.compile(saver)
        if options.answer is None:
            saver.delete_thread("weekly")
            app.invoke({"messages": TASK}, config, context=context)
            print(app.get_state(config).interrupts[0].value)
            print("To publish it, run this again with --answer yes.")
        elif app.get_state(config).interrupts:
            answer = Command(resume=options.answer == "yes")
            print(app.invoke(answer, config, context=context)["outcome"])
        else:
            raise SystemExit("No draft is waiting. Run this without --answer first.")


if __name__ == "__main__":
    main()
