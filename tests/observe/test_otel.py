"""Spans, through the real OpenTelemetry SDK."""

import json

import pytest
from langchain_core.language_models import FakeListChatModel
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode

from lcel import RunnableLambda, RunnableParallel
from lcel.graph import InMemorySaver, interrupt
from lcel.llm import tool
from lcel.observe.otel import OpenTelemetryHandler
from tests.graph.support import ONE, Box, in_a_row
from tests.llm.server import asks, says
from tests.support import call, fail, modes

PRIVATE = "account-4711"


class Tracing:
    def __init__(self):
        self.provider, self.exporter = TracerProvider(), InMemorySpanExporter()
        self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.span = self.provider.get_tracer("test").start_as_current_span

    def config(self, **options):
        return {"callbacks": [OpenTelemetryHandler(self.provider, **options)]}

    def spans(self):
        return {span.name: span for span in self.exporter.get_finished_spans()}

    def parents(self):
        names = {span.context.span_id: name for name, span in self.spans().items()}
        return {
            name: span.parent and names[span.parent.span_id] for name, span in self.spans().items()
        }


@pytest.fixture
def tracing():
    return Tracing()


@modes("invoke", "ainvoke", "stream", "astream")
def test_spans_nest_under_the_callers_and_above_a_steps_own(tracing, mode):
    def opens(x):
        with tracing.span("own"):
            return RunnableLambda(len).invoke(x)

    step = RunnableParallel(a=opens, b=FakeListChatModel(responses=["x"])).with_config(
        run_name="both"
    )
    with tracing.span("caller"):
        call(step, mode, "hi", tracing.config())
    assert tracing.parents() == {
        "caller": None,
        "both": "caller",
        "opens": "both",
        "own": "opens",
        "len": "own",
        "chat FakeListChatModel": "both",
    }


def test_an_error_marks_its_span_and_content_is_left_out(tracing):
    with pytest.raises(KeyError):
        RunnableLambda(fail).invoke("private", tracing.config())
    span = tracing.spans()["fail"]
    assert (span.status.status_code, span.attributes["error.type"]) == (
        StatusCode.ERROR,
        "KeyError",
    )
    assert "private" not in str(dict(span.attributes))


def test_models_and_tools_follow_the_genai_conventions(tracing, server, model):
    @tool
    def double(n: int) -> int:
        """Double."""
        return 2 * n

    server.script.append(says(calls=[asks("double", '{"n": 2}')], finish_reason="tool_calls"))
    pipe = model.bind(temperature=0.5) | (lambda reply: reply.tool_calls[0]) | double
    pipe.invoke("hi", tracing.config(record_content=True))
    chat, used = (dict(tracing.spans()[n].attributes) for n in ("chat tiny", "execute_tool double"))
    assert (
        chat.items()
        >= {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "gen_ai.request.temperature": 0.5,
            "gen_ai.response.finish_reasons": ("tool_calls",),
            "gen_ai.usage.input_tokens": 5,
        }.items()
    )
    assert json.loads(chat["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": "hi"}]}
    ]
    assert (used["gen_ai.tool.call.id"], used["gen_ai.tool.call.arguments"]) == ("c1", '{"n": 2}')


def exported(tracing):
    return "".join(span.to_json() for span in tracing.exporter.get_finished_spans())


@pytest.mark.parametrize("record_content", [False, True])
def test_an_errors_message_is_content(tracing, record_content):
    with pytest.raises(ValueError):
        (RunnableLambda(str) | int).invoke(PRIVATE, tracing.config(record_content=record_content))
    assert (PRIVATE in exported(tracing)) == record_content
    assert tracing.spans()["int"].attributes["error.type"] == "ValueError"


def test_a_pause_is_no_error_and_its_question_is_content(tracing):
    app = in_a_row(Box, lambda state: interrupt(state["held"]), checkpointer=InMemorySaver())
    app.invoke({"held": PRIVATE}, tracing.config() | ONE)
    assert {span.status.is_ok for span in tracing.spans().values()} == {True}
    assert PRIVATE not in exported(tracing)


def test_a_models_span_has_its_limit_its_stops_and_its_format(tracing, server, model):
    server.script.append(says("{}"))
    step = model.bind(max_completion_tokens=50, stop="END").with_structured_output({"title": "a"})
    step.invoke("Hi", tracing.config())
    attributes = tracing.spans()["chat tiny"].attributes
    assert attributes["gen_ai.request.max_tokens"] == 50
    assert attributes["gen_ai.request.stop_sequences"] == ("END",)
    assert attributes["gen_ai.output.type"] == "json"
