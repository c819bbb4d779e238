"""What a handler of the run tree looks like, and how a config carries handlers."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, cast

if TYPE_CHECKING:
    from uuid import UUID


class BaseCallbackHandler:
    """Hears each run start and end. Override the methods that you need.

    Every method also gets `parent_run_id` and `tags`, and a start gets `name` and `metadata`.
    Methods are called inline, from whichever thread the run is on, so one that waits
    belongs in an `AsyncCallbackHandler`. An error in a handler is logged and the run goes on,
    unless `raise_error` is set.
    """

    raise_error: bool = False
    run_inline: bool = True

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **kwargs: Any) -> Any:
        """A step starts. If its input is still streaming, `inputs` is `{"input": ""}`."""

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> Any:
        """A step ends. After a stream, `outputs` and `inputs=` are its chunks added up."""

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> Any:
        """A step raises or is cancelled."""

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[Any]], *, run_id: UUID, **kwargs: Any
    ) -> Any:
        """A chat model starts. Left as it is, `on_llm_start` is called in its place."""
        raise NotImplementedError

    def on_llm_start(
        self, serialized: Any, prompts: list[str], *, run_id: UUID, **kwargs: Any
    ) -> Any:
        """A model starts, given its prompt as text."""

    def on_llm_new_token(self, token: str, *, run_id: UUID, **kwargs: Any) -> Any:
        """A model streams a token."""

    def on_llm_end(self, response: Any, *, run_id: UUID, **kwargs: Any) -> Any:
        """A model ends."""

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> Any:
        """A model raises or is cancelled."""

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **kwargs: Any) -> Any:
        """A tool starts."""

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> Any:
        """A tool ends."""

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> Any:
        """A tool raises or is cancelled."""

    def on_custom_event(self, name: str, data: Any, *, run_id: UUID, **kwargs: Any) -> Any:
        """A step calls `dispatch_custom_event`."""

    if not TYPE_CHECKING:  # LangChain's runs call more methods than ours, and read these flags.
        ignore_agent = ignore_chain = ignore_chat_model = ignore_custom_event = False
        ignore_llm = ignore_retriever = ignore_retry = False

        def _pass(self, *args, **kwargs):
            pass

        on_retriever_start = on_retriever_end = on_retriever_error = on_retry = _pass
        on_agent_action = on_agent_finish = on_stream_event = on_text = _pass


class AsyncCallbackHandler(BaseCallbackHandler):
    """A handler whose methods are `async def`. The run waits for each, in sync calls too."""

    if not TYPE_CHECKING:  # So that `await super().on_chain_end(...)` works.

        async def _ignore(self, *args, **kwargs):
            pass

        on_chain_start = on_chain_end = on_chain_error = on_custom_event = _ignore
        on_llm_start = on_llm_new_token = on_llm_end = on_llm_error = _ignore
        on_tool_start = on_tool_end = on_tool_error = _ignore


class Handler(Protocol):
    """A handler from lcel or from another library."""

    @property
    def raise_error(self) -> bool: ...


class OptionalMethods(Protocol):
    """What a handler may also have, each without the others. No base class defines these, as
    having one costs something: a handler that taps makes a model stream, even under `invoke`."""

    def tap_output_iter(self, run_id: UUID, chunks: Iterator[Any]) -> Iterator[Any]:
        """Wrap a run's stream, to see each chunk on its way out."""

    def tap_output_aiter(self, run_id: UUID, chunks: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """The same, for an async stream."""

    def on_hidden_chunk(self, run_id: UUID, chunk: Any) -> None:
        """A step that only streams is invoked, so no caller and no tap will see this chunk."""

    def count_attempt(self, run_id: UUID) -> None:
        """The retry of this run tries its step again."""


def having(
    method: Literal["tap_output_iter", "tap_output_aiter", "on_hidden_chunk", "count_attempt"],
    handlers: Iterable[Handler],
) -> list[OptionalMethods]:
    """The handlers that have one of the `OptionalMethods`."""
    return [cast(OptionalMethods, each) for each in handlers if hasattr(each, method)]


class CallbackManager(NamedTuple):
    """A place in a run tree: who is listening, and what the next run hangs from."""

    handlers: tuple[Handler, ...] = ()
    parent_run_id: UUID | None = None
    tags: tuple[str, ...] = ()
    metadata: Mapping[str, Any] = MappingProxyType({})
    step_tags: tuple[str, ...] = ()
    """Tags such as `seq:step:1`, which the next run gets and its children do not."""
    foreign: bool = False
    """Whether a step of another library is among the callers."""

    def __bool__(self) -> bool:
        return bool(self.handlers)

    @property
    def current_run(self) -> UUID:
        """The run that the work at hand is part of. Inside a reported step there always is one."""
        return cast("UUID", self.parent_run_id)


class AnyManager(Protocol):
    """A `CallbackManager` from lcel or from another library."""

    @property
    def handlers(self) -> Sequence[Handler]: ...


def as_manager(callbacks: CallbackManager | Iterable[Handler] | None) -> CallbackManager:
    """A list of handlers stands for the root of a new tree."""
    if isinstance(callbacks, CallbackManager):
        return callbacks
    return CallbackManager(tuple(callbacks or ()))


def distinct(handlers: Iterable[Handler]) -> list[Handler]:
    """Each handler once, in order. Two that merely compare equal are still two listeners."""
    return list({id(handler): handler for handler in handlers}.values())
