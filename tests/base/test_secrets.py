"""No header and no URL's query shows in a repr, in JSON, in an event or in a span."""

from functools import partial

import pytest
from langchain_core import runnables as their
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import AnyUrl

from lcel import (
    BaseCallbackHandler,
    ConfigurableField,
    ConfigurableFieldSingleOption,
    RunnableLambda,
    RunnableParallel,
)
from lcel.llm import ChatOpenAI
from lcel.observe.otel import OpenTelemetryHandler
from tests.llm.server import says

URL = "http://ada:hunter1@127.0.0.1:9/v1?sig=hunter2&q=it's+hunter3"
HIDDEN = {"extra_headers": {"X-Tenant": "hunter4"}, "extra_query": {"code": "hunter5"}}


def local(**settings):
    return ChatOpenAI(**{"model": "m", "base_url": "http://127.0.0.1:9/v1", **settings})


@pytest.mark.parametrize(
    "step",
    [
        local(base_url=URL),
        local(model_kwargs=HIDDEN),
        local().bind(**HIDDEN).with_retry().with_timeout(1).with_fallbacks([local()]) | str,
        local().configurable_fields(seed=ConfigurableField("seed")).bind_tools([], **HIDDEN),
        local(model_kwargs=HIDDEN).configurable_fields(model_kwargs=ConfigurableField("more")),
        local().configurable_fields(
            model_kwargs=ConfigurableFieldSingleOption("more", {"a": HIDDEN}, "a")
        ),
        RunnableLambda(partial(print, headers=[("Cookie", "hunter6")], params={"k": "hunter7"}))
        | str,
        RunnableLambda(str) | their.RunnableLambda(print).bind(**HIDDEN, url=URL),
        RunnableLambda(print).bind(endpoints=[URL], mirror=AnyUrl(URL)),
        RunnableLambda(print).with_config(configurable={"hook": URL, "headers": {"a": "hunter8"}}),
    ],
)
def test_they_are_in_no_repr_json_or_schema(step):
    shown = [step, step.to_json(), step.get_config_jsonschema(), step.get_graph().draw_mermaid()]
    assert "hunter" not in repr(shown)


def test_a_step_or_a_count_under_such_a_name_still_shows():
    step = RunnableParallel(headers=str.split, query=len).bind(max_token=5)
    assert all(text in repr(step) for text in ("str.split", "len", "max_token=5"))


def test_they_are_sent_but_are_in_no_event(server, model):
    heard = []

    class Listener(BaseCallbackHandler):
        def on_chat_model_start(self, *args, **kwargs):
            heard.append(kwargs)

    server.script.append(says("Hi"))
    body = {"gateway": {"url": URL, "headers": {"a": "hunter6"}}}
    model.bind(**HIDDEN, extra_body=body).invoke("Hi", {"callbacks": [Listener()]})
    assert "gateway" in repr(heard) and "hunter" not in repr(heard)
    assert server.requests[0]["gateway"] == body["gateway"]


def test_a_url_in_an_error_is_bare_in_a_span():
    def fetch(_):
        raise OSError(f"Refused for url '{URL}'")

    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    with pytest.raises(OSError, match="hunter"):
        config = {"callbacks": [OpenTelemetryHandler(provider, record_content=True)]}
        RunnableLambda(fetch).invoke("x", config)
    [span] = exporter.get_finished_spans()
    assert "127.0.0.1:9/v1" in span.to_json() and "hunter" not in span.to_json()


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgres://ada:hun/ter2@db/shop", "postgres://db/shop"),
        ("postgres://ada:hun@ter2@db:5432/shop", "postgres://db:5432/shop"),
        ("postgres://ada@corp:hun/ter2@db/shop", "postgres://db/shop"),
        ("postgres://ada:hun?ter=2@db/shop", "postgres://db/shop"),
        ("postgres://ada:h/un:t?er2@db/shop", "postgres://db/shop"),
        ("http://host:8080?to=a@b.c&key=hunter2", "http://host:8080"),
        ("mongodb://one:1,two:2/shop?to=a@b.c&key=hunter2", "mongodb://one:1,two:2/shop"),
        ("http://host:{port}/v1?to=a@b.c&key=hunter2", "http://host:{port}/v1"),
        ("https://example.com:8080/@ada", "https://example.com:8080/@ada"),
        ("https://[::1]:8080/@ada", "https://[::1]:8080/@ada"),
    ],
)
def test_a_url_loses_its_login_and_nothing_else(url, shown):
    assert repr(shown) in repr(RunnableLambda(len).bind(url=url))


@pytest.mark.parametrize(
    "key", ["authentication", "credentials", "connection_string", "passwd", "db_pwd", "passphrase"]
)
def test_what_opens_a_data_source_does_not_show(key):
    step = RunnableLambda(len).bind(extra_body={"data_sources": [{key: {"key": "hunter2"}}]})
    assert "hunter2" not in repr(step) + repr(step.to_json())
