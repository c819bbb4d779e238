"""Runs as OpenTelemetry spans."""

from __future__ import annotations

from traceback import format_exception
from typing import NamedTuple
from uuid import UUID
from weakref import WeakSet

from lcel.base.extras import extra
from lcel.base.secrets import with_bare_urls
from lcel.observe import conventions
from lcel.observe.run import MODELS, Run
from lcel.observe.tracker import RunTracker
from lcel.runtime.runs import in_own_context

with extra("otel"):
    from opentelemetry import context, trace

__all__ = ["OpenTelemetryHandler"]


class _Open(NamedTuple):
    span: trace.Span
    around: trace.Span
    """The span that was current when the run started."""


class OpenTelemetryHandler(RunTracker):
    """Makes a span for each run, under the caller's span and above any that the step opens.

    Inputs, outputs and errors' messages may be private, so only `record_content` records them.
    """

    def __init__(
        self, tracer_provider: trace.TracerProvider | None = None, *, record_content: bool = False
    ) -> None:
        super().__init__()
        self._tracer = trace.get_tracer("lcel", tracer_provider=tracer_provider)
        self._record_content = record_content
        self._spans: dict[UUID, _Open] = {}
        self._made = WeakSet[trace.Span]()

    def _started(self, run: Run, parent: Run | None) -> None:
        above = current = trace.get_current_span()
        # The current span is the better parent only if the parent's own code opened it.
        opened = self._spans.get(parent.id) if parent else None
        if opened and (current in self._made or current is opened.around):
            above = opened.span
        span = self._tracer.start_span(
            conventions.span_name(run),
            trace.set_span_in_context(above),
            trace.SpanKind.CLIENT if run.run_type in MODELS else trace.SpanKind.INTERNAL,
            conventions.at_start(run),
        )
        self._spans[run.id] = _Open(span, current)
        self._made.add(span)
        if in_own_context():  # It ends with the run, so there is nothing to detach.
            context.attach(trace.set_span_in_context(span))

    def _ended(self, run: Run) -> None:
        span = self._spans.pop(run.id).span
        try:
            # A pause, a cancellation and a stream that is closed are no `Exception`s.
            if isinstance(error := run.exception, Exception) and self._record_content:
                # The error of an HTTP client quotes its URL.
                message = with_bare_urls(str(error))
                stack = with_bare_urls("".join(format_exception(error)))
                span.record_exception(
                    error, {"exception.message": message, "exception.stacktrace": stack}
                )
                span.set_status(trace.StatusCode.ERROR, message)
            elif isinstance(error, Exception):  # Its message may well quote the input.
                span.add_event("exception", {"exception.type": conventions.type_of(error)})
                span.set_status(trace.StatusCode.ERROR, conventions.type_of(error))
            span.set_attributes(conventions.at_end(run))
            if self._record_content and span.is_recording():
                span.set_attributes(conventions.content(run))
        finally:
            span.end()
