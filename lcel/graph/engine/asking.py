"""`interrupt`, with which a node asks a question and gets its answer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar, overload

from lcel.graph.engine.answers import refusal
from lcel.graph.engine.frames import current_frame
from lcel.graph.engine.runtime import inside_a_node
from lcel.graph.model.commands import Interrupt
from lcel.llm.schemas import validator

if TYPE_CHECKING:
    from typing_extensions import TypeForm

T = TypeVar("T")


@overload
def interrupt(value: object, response_schema: type[T]) -> T: ...
@overload
def interrupt(value: object, response_schema: dict[str, Any] | None = None) -> Any: ...
@overload
def interrupt(value: object, response_schema: TypeForm[T]) -> T: ...
def interrupt(value: object, response_schema: Any = None) -> Any:
    """Pause the graph and ask `value`. `Command(resume=answer)` runs the node again from its
    start, and this call then returns `answer`. So do nothing before it that must happen once.

    `response_schema` is the answer's type, which needs the `pydantic` extra, or a JSON Schema.
    An answer that does not fit raises `ValueError` in the caller, and the question stays open.
    """
    frame = inside_a_node(current_frame, "interrupt")
    is_a_type = response_schema is not None and not isinstance(response_schema, dict)
    kind = validator(response_schema) if is_a_type else None
    id = frame.ask(value)
    if id in frame.run.answers:
        answer = frame.run.answers[id]
        try:
            return answer if kind is None else kind.validate_python(answer)
        except ValueError as error:
            # It has passed the stored form, but not what only the type knows, such as a validator.
            frame.run.root.refused[id] = refusal(value, str(error))
    form = response_schema if kind is None else kind.json_schema()
    raise frame.pause(Interrupt(value, id, form))
