"""Each difference in docs/migrating.md, shown by one program that runs on both libraries."""

import asyncio
import operator
import re
import warnings
from typing import Annotated, TypedDict

import pytest
from langchain_core.tools import InjectedToolArg, tool

from lcel.concurrency.links import causes
from tests.langchain.libraries import OURS, THEIRS
from tests.support import ROOT, Recorder, Stuck, ainc, call, fail, inc, retrying, run

THREAD = {"configurable": {"thread_id": "1"}}
DIFFERENCES = {}


def differs(ours, theirs):
    def register(program):
        DIFFERENCES[program.__name__.replace("_", " ")] = program, ours, theirs

    return register


def result(program, lib):
    try:
        with warnings.catch_warnings(action="ignore"):
            return program(lib)
    except Exception as error:
        return type(error).__name__


def failing_once():
    errors = [KeyError()]

    def step(x):
        if errors:
            raise errors.pop()
        return x

    return step


def fail_after(event):
    async def step(x):
        await event.wait()
        fail(x)

    return step


def tags(x, config):
    return config["tags"]


def letters(chunks):
    for chunk in chunks:
        yield from chunk


class State(TypedDict, total=False):
    n: int
    log: Annotated[list, operator.add]


def one_node(lib, node):
    return lib.StateGraph(State).add_node("a", node).add_edge(lib.START, "a")


# Calls.


@differs(ours=[], theirs=[1])
def async_step_in_a_sync_call(lib):
    ran = []
    with pytest.raises(TypeError):
        (lib.RunnableLambda(ran.append) | ainc).invoke(1)
    return ran


@differs(ours=True, theirs=False)
def returned_coroutine(lib):
    output = run(lib.RunnableLambda(lambda x: ainc(x)).ainvoke(1))
    getattr(output, "close", int)()
    return output == 2


@differs(ours="ab", theirs="NotImplementedError")
def sync_generator_in_an_async_call(lib):
    return run(lib.RunnableGenerator(letters).ainvoke("ab"))


@differs(ours=["None"], theirs="UnboundLocalError")
def empty_stream(lib):
    return list((lib.RunnableGenerator(letters) | str).stream(""))


@differs(ours=["closed"], theirs=[])
def closing_a_stream(lib):
    log = []

    async def source(chunks):
        try:
            yield "a"
            yield "b"
        finally:
            log.append("closed")

    async def leave():
        await anext(
            stream := (lib.RunnableGenerator(source) | lib.RunnablePassthrough()).astream(0)
        )
        await stream.aclose()
        return log.copy()

    return run(leave())


@differs(ours=True, theirs=False)
def failing_async_branch(lib):
    async def call_both():
        stuck = Stuck()
        with pytest.raises(KeyError):
            await lib.RunnableParallel(a=stuck.run, b=fail_after(stuck.started)).ainvoke(0)
        return stuck.stopped.is_set()

    return run(call_both())


@differs(ours=1, theirs=2)
def concurrency_of_async_branches(lib):
    running, peaks = set(), []

    async def work(_):
        running.add(task := asyncio.current_task())
        for _ in range(100):
            await asyncio.sleep(0)
            peaks.append(len(running))
        running.remove(task)

    run(lib.RunnableParallel(a=work, b=work).ainvoke(0, {"max_concurrency": 1}))
    return max(peaks)


@differs(ours=3, theirs=2)
def router_keywords(lib):
    router = lib.RouterRunnable({"k": lib.RunnableLambda(lambda x, by=1: x + by)})
    return router.invoke({"key": "k", "input": 1}, by=2)


@differs(ours=[{"a": 2}], theirs="TypeError")
def keywords_of_a_streamed_parallel(lib):
    return list((lib.RunnableParallel(a=inc) | dict).stream(1, unit="m"))


@differs(ours=[{}], theirs=[])
def streamed_parallel_without_branches(lib):
    return list(lib.RunnableParallel().stream(1))


@differs(ours=[{}], theirs=[])
def passthrough_then_assign(lib):
    seen = []
    lib.RunnablePassthrough(lambda row: seen.append(row)).assign(n=len).invoke({})
    return seen


@differs(ours="AttributeError", theirs=None)
def changing_a_step(lib):
    lib.RunnableLambda(inc).name = "other"


# Recovery.


@differs(ours=["int", "ZeroDivisionError"], theirs=["int", "int"])
def retried_batch(lib):
    step = retrying(lib.RunnableLambda(lambda x: 1 // x), stop_after_attempt=1)
    return [type(each).__name__ for each in step.batch([1, 0], return_exceptions=True)]


@differs(ours=[1], theirs="KeyError")
def retried_stream(lib):
    return list(retrying(lib.RunnableLambda(failing_once())).stream(1))


@differs(ours=True, theirs=False)
def other_errors(lib):
    with pytest.raises(KeyError) as caught:
        lib.RunnableLambda(fail).with_fallbacks([lib.RunnableLambda(int)]).invoke("x")
    return ValueError in map(type, causes(caught.value))


@differs(ours=[], theirs=["error"])
def exception_key(lib):
    step = lib.RunnableLambda(fail).with_fallbacks([lib.RunnableLambda(len)], exception_key="error")
    step.invoke(row := {})
    return list(row)


@differs(ours=[], theirs=["fallback"])
def empty_stream_and_fallbacks(lib):
    step = lib.RunnableGenerator(letters).with_fallbacks([lib.RunnableLambda(lambda _: "fallback")])
    return list(step.stream(""))


@differs(ours="ValueError", theirs=True)
def zero_attempts(lib):
    return bool(lib.RunnableLambda(inc).with_retry(stop_after_attempt=0))


@differs(ours="TypeError", theirs=True)
def handling_interrupts(lib):
    return bool(lib.RunnableLambda(inc).with_retry(retry_if_exception_type=(KeyboardInterrupt,)))


# Configs and runs.


@differs(ours=["a", "b"], theirs=["b"])
def stacked_bindings(lib):
    return lib.RunnableLambda(tags).with_config(tags=["a"]).with_config(tags=["b"]).invoke(1)


@differs(
    ours={"run_name": "a"}, theirs={"run_name": "a", "tags": [], "metadata": {}, "configurable": {}}
)
def merged_keys(lib):
    return lib.merge_configs({"run_name": "a"}, {})


@differs(ours=1, theirs=2)
def repeated_handler(lib):
    given = {"callbacks": [Recorder()]}
    return len(lib.merge_configs(given, given)["callbacks"])


@differs(ours=2, theirs=1)
def binding_with_no_handlers(lib):
    inner = lib.RunnableLambda(inc).with_config(callbacks=[])
    lib.RunnableLambda(lambda x: inner.invoke(x)).invoke(1, {"callbacks": [heard := Recorder()]})
    return len(heard.started)


@differs(ours=9, theirs=8)
def recursion_limit_in_the_config(lib):
    inner = lib.RunnableLambda(lambda x, config: config["recursion_limit"])
    return lib.RunnableLambda(lambda x: inner).invoke(1, {"recursion_limit": 9})


@differs(ours=1, theirs=2)
def parents_of_runs(lib):
    lib.RunnableLambda(inc).with_fallbacks([]).invoke(1, {"callbacks": [recorder := Recorder()]})
    return len(recorder.under(None))


@differs(ours="RunnableSequence", theirs="RunnableConfigurableAlternatives")
def name_of_a_configurable_step(lib):
    pipe = lib.RunnableLambda(inc) | inc
    return pipe.configurable_alternatives(lib.ConfigurableField("which")).get_name()


# Models.


@differs(ours="OutputParserException", theirs={"a": [1]})
def cut_off_JSON(lib):
    return lib.JsonOutputParser().invoke('{"a": [1')


@differs(ours="AttributeError", theirs=None)
def changing_a_message(lib):
    lib.AIMessage("a").content = "b"


@differs(ours="TypeError", theirs=None)
def changing_a_part_of_a_message(lib):
    lib.AIMessage("a").additional_kwargs["seen"] = True


@differs(ours="OutputParserException", theirs={"ok": True})
def JSON_key_with_two_values(lib):
    return lib.JsonOutputParser().invoke('{"ok": false, "ok": true}')


@differs(ours="OutputParserException", theirs={"ok": True})
def draft_in_a_cut_off_reply(lib):
    text, about = '```json\n{"ok": true}\n```\nBut wait', {"finish_reason": "length"}
    return lib.JsonOutputParser().invoke(lib.AIMessage(text, response_metadata=about))


@differs(ours="guest", theirs="admin")
def hidden_argument_in_a_reply(lib):
    @(tool if lib is THEIRS else lib.tool)
    def whoami(user: Annotated[str, InjectedToolArg] = "guest"):
        """Tell who asks."""
        return user

    reply = lib.AIMessage("", tool_calls=[{"name": "whoami", "args": {"user": "admin"}, "id": "1"}])
    return whoami.invoke(reply.tool_calls[0]).content


@differs(ours="ValueError", theirs="a")
def template_formats(lib):
    return lib.PromptTemplate.from_template("{{x}}", template_format="mustache").format(x="a")


# Graphs.


@differs(ours="InvalidUpdateError", theirs={"n": 1, "log": []})
def unknown_key(lib):
    return one_node(lib, lambda s: {"m": 1}).compile().invoke({"n": 1})


@differs(ours="ValueError", theirs={"n": 1, "log": []})
def unknown_node(lib):
    return one_node(lib, lambda s: lib.Command(goto="b")).compile().invoke({"n": 1})


@differs(ours={"n": 1, "log": []}, theirs="GraphRecursionError")
def step_limit(lib):
    return one_node(lib, lambda s: {"n": 1}).compile().invoke({}, {"recursion_limit": 1})


@differs(ours=[{"n": 1, "log": []}], theirs=[{"a": {"n": 1}}])
def graph_in_a_streamed_pipe(lib):
    return call(one_node(lib, lambda s: {"n": 1}).compile() | dict, "stream", {})


@differs(ours="ValueError", theirs={"n": 1, "log": []})
def answer_without_a_question(lib):
    app = one_node(lib, lambda s: {"n": 1}).compile(lib.InMemorySaver())
    app.invoke({}, THREAD)
    return app.invoke(lib.Command(resume="yes"), THREAD)


@differs(ours=["b"], theirs=[])
def edit_during_a_pause(lib):
    builder = one_node(lib, lambda s: lib.interrupt("?")).add_node("b", lambda s: {"log": ["b"]})
    app = builder.add_edge(lib.START, "b").compile(lib.InMemorySaver())
    app.invoke({}, THREAD)
    app.update_state(THREAD, {"n": 1})
    return app.get_state(THREAD).values["log"]


@differs(ours="TypeError", theirs=True)
def state_without_keys(lib):
    return bool(lib.StateGraph(dict))


@pytest.mark.parametrize("name", DIFFERENCES)
def test_the_libraries_differ_as_stated(name):
    program, ours, theirs = DIFFERENCES[name]
    assert (result(program, OURS), result(program, THEIRS)) == (ours, theirs)


def test_the_page_lists_exactly_these():
    page = (ROOT / "docs/migrating.md").read_text("utf-8")
    listed = re.findall(r"^\| \*\*(.+?)\*\* \|", page, re.M)
    assert [name.lower() for name in listed] == [name.lower() for name in DIFFERENCES]
