"""What each call of a graph takes and gives, for type checkers and editors."""

# Unlike other steps, a graph takes no unknown keyword, and streams progress in place of its output.
# mypy: disable-error-code="override, overload-overlap, misc"

from __future__ import annotations

from collections.abc import AsyncGenerator, Collection, Generator, KeysView, Mapping, Sequence
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    Literal,
    Never,
    Protocol,
    TypeAlias,
    Unpack,
    overload,
)

from typing_extensions import TypedDict, TypeVar

from lcel.base.config import RunnableConfig
from lcel.core.compiled import CompiledStep
from lcel.graph.engine.buffers import GraphPath, StreamMode
from lcel.graph.model.commands import Command
from lcel.llm.chunks import AIMessageChunk
from lcel.llm.messages import AnyMessage

StateT = TypeVar("StateT", default=Any)
ContextT = TypeVar("ContextT", default=Any)
InputT = TypeVar("InputT", default=StateT)
OutputT = TypeVar("OutputT", default=StateT)

T = TypeVar("T")


class _Dataclass(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]


class _Model(Protocol):
    def model_dump(self) -> object: ...


class RecordGraph(Protocol):
    """A graph whose state is no `TypedDict`, and so leaves it as a plain dict.

    An overload for it comes first. One for the other graphs would leave two that fit them, and with
    an `Any` in a graph's type, a checker would choose neither. It is a protocol, since with
    `GraphCalls[...]` as the type of `self` mypy picks that overload for every graph.
    """

    @property
    def _state_type(self) -> _Dataclass | _Model | tuple[object, ...]: ...


GraphInput: TypeAlias = T | Mapping[str, Any] | Command | None
"""Some keys of the state, to start a run; or a `Command` or `None`, to go on with one."""

Config: TypeAlias = RunnableConfig | None
Modes: TypeAlias = StreamMode | Sequence[StreamMode]
Token: TypeAlias = tuple[AnyMessage | AIMessageChunk, dict[str, Any]]

Labelled: TypeAlias = (
    tuple[Literal["updates"], dict[str, Any]]
    | tuple[Literal["values"], T]
    | tuple[Literal["messages"], Token]
    | tuple[Literal["custom"], Any]
)
Nested: TypeAlias = (
    tuple[GraphPath, Literal["updates"], dict[str, Any]]
    | tuple[GraphPath, Literal["values"], dict[str, Any]]
    | tuple[GraphPath, Literal["messages"], Token]
    | tuple[GraphPath, Literal["custom"], Any]
)


class Options(TypedDict, Generic[T], total=False):
    """The keywords of every run. A dict as the `context` is made into the graph's class."""

    context: T | dict[str, Any] | None
    durability: Literal["sync", "async", "exit"] | None
    interrupt_before: Collection[str] | None
    interrupt_after: Collection[str] | None


class NoValues(Mapping[str, Any]):
    """The type of `{}`, the values of a thread that does not exist.

    It is no state, and `get` finds nothing in it. To read a key is allowed, and raises.
    """

    if TYPE_CHECKING:

        def __bool__(self) -> Literal[False]: ...
        def __getitem__(self, key: str) -> Never: ...
        def keys(self) -> KeysView[Never]: ...
        @overload
        def get(self, key: str, /) -> None: ...
        @overload
        def get(self, key: str, default: T, /) -> T: ...
        def get(self, key: str, default: Any = None, /) -> Any: ...


class GraphCalls(
    CompiledStep[GraphInput[InputT], OutputT], Generic[StateT, ContextT, InputT, OutputT]
):
    """The ways to run a `CompiledStateGraph`."""

    _state_type: StateT
    """It has no value, and is only for `RecordGraph` to go by."""

    # fmt: off
    if TYPE_CHECKING:
        @overload
        def invoke(
            self, input: GraphInput[InputT], config: Config = None, *,
            stream_mode: Literal["values"] | None = None,
            **options: Unpack[Options[ContextT]],
        ) -> OutputT: ...
        @overload
        def invoke(
            self, input: GraphInput[InputT], config: Config = None, *,
            stream_mode: Modes | None = None, subgraphs: bool = False,
            **options: Unpack[Options[ContextT]],
        ) -> Any: ...
        def invoke(self, input: Any, config: Config = None, **options: Any) -> Any: ...

        @overload
        async def ainvoke(
            self, input: GraphInput[InputT], config: Config = None, *,
            stream_mode: Literal["values"] | None = None,
            **options: Unpack[Options[ContextT]],
        ) -> OutputT: ...
        @overload
        async def ainvoke(
            self, input: GraphInput[InputT], config: Config = None, *,
            stream_mode: Modes | None = None, subgraphs: bool = False,
            **options: Unpack[Options[ContextT]],
        ) -> Any: ...
        async def ainvoke(self, input: Any, config: Config = None, **options: Any) -> Any: ...

    @overload
    def stream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Literal["updates"] = "updates", subgraphs: Literal[False] = False,
        **options: Unpack[Options[ContextT]],
    ) -> Generator[dict[str, Any]]: ...
    @overload
    def stream(
        self: RecordGraph, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Literal["values"], subgraphs: Literal[False] = False,
        **options: Unpack[Options[ContextT]],
    ) -> Generator[dict[str, Any]]: ...
    @overload
    def stream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Literal["values"], subgraphs: Literal[False] = False,
        **options: Unpack[Options[ContextT]],
    ) -> Generator[StateT]: ...
    @overload
    def stream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Literal["messages"], subgraphs: Literal[False] = False,
        **options: Unpack[Options[ContextT]],
    ) -> Generator[Token]: ...
    @overload
    def stream(
        self: RecordGraph, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Sequence[StreamMode], subgraphs: Literal[False] = False,
        **options: Unpack[Options[ContextT]],
    ) -> Generator[Labelled[dict[str, Any]]]: ...
    @overload
    def stream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Sequence[StreamMode], subgraphs: Literal[False] = False,
        **options: Unpack[Options[ContextT]],
    ) -> Generator[Labelled[StateT]]: ...
    @overload
    def stream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Literal["updates", "values"] = "updates", subgraphs: Literal[True],
        **options: Unpack[Options[ContextT]],
    ) -> Generator[tuple[GraphPath, dict[str, Any]]]: ...
    @overload
    def stream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Literal["messages"], subgraphs: Literal[True],
        **options: Unpack[Options[ContextT]],
    ) -> Generator[tuple[GraphPath, Token]]: ...
    @overload
    def stream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Sequence[StreamMode], subgraphs: Literal[True],
        **options: Unpack[Options[ContextT]],
    ) -> Generator[Nested]: ...
    @overload
    def stream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: StreamMode, subgraphs: Literal[True],
        **options: Unpack[Options[ContextT]],
    ) -> Generator[tuple[GraphPath, Any]]: ...
    @overload
    def stream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Modes = "updates", subgraphs: bool = False,
        **options: Unpack[Options[ContextT]],
    ) -> Generator[Any]: ...
    def stream(
        self, input: Any, config: Config = None, *,
        stream_mode: Modes = "updates", subgraphs: bool = False, **options: Any,
    ) -> Any:
        """Yield the run's progress. Each superstep starts only once the last one's has been read.

        With several modes a chunk is `(mode, chunk)`. With `subgraphs`, a namespace comes first.
        As a step in a pipe, a graph gives no progress, only its output.
        """
        return super().stream(
            input, config, stream_mode=stream_mode, subgraphs=subgraphs, **options
        )

    @overload
    def astream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Literal["updates"] = "updates", subgraphs: Literal[False] = False,
        **options: Unpack[Options[ContextT]],
    ) -> AsyncGenerator[dict[str, Any]]: ...
    @overload
    def astream(
        self: RecordGraph, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Literal["values"], subgraphs: Literal[False] = False,
        **options: Unpack[Options[ContextT]],
    ) -> AsyncGenerator[dict[str, Any]]: ...
    @overload
    def astream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Literal["values"], subgraphs: Literal[False] = False,
        **options: Unpack[Options[ContextT]],
    ) -> AsyncGenerator[StateT]: ...
    @overload
    def astream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Literal["messages"], subgraphs: Literal[False] = False,
        **options: Unpack[Options[ContextT]],
    ) -> AsyncGenerator[Token]: ...
    @overload
    def astream(
        self: RecordGraph, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Sequence[StreamMode], subgraphs: Literal[False] = False,
        **options: Unpack[Options[ContextT]],
    ) -> AsyncGenerator[Labelled[dict[str, Any]]]: ...
    @overload
    def astream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Sequence[StreamMode], subgraphs: Literal[False] = False,
        **options: Unpack[Options[ContextT]],
    ) -> AsyncGenerator[Labelled[StateT]]: ...
    @overload
    def astream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Literal["updates", "values"] = "updates", subgraphs: Literal[True],
        **options: Unpack[Options[ContextT]],
    ) -> AsyncGenerator[tuple[GraphPath, dict[str, Any]]]: ...
    @overload
    def astream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Literal["messages"], subgraphs: Literal[True],
        **options: Unpack[Options[ContextT]],
    ) -> AsyncGenerator[tuple[GraphPath, Token]]: ...
    @overload
    def astream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Sequence[StreamMode], subgraphs: Literal[True],
        **options: Unpack[Options[ContextT]],
    ) -> AsyncGenerator[Nested]: ...
    @overload
    def astream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: StreamMode, subgraphs: Literal[True],
        **options: Unpack[Options[ContextT]],
    ) -> AsyncGenerator[tuple[GraphPath, Any]]: ...
    @overload
    def astream(
        self, input: GraphInput[InputT], config: Config = None, *,
        stream_mode: Modes = "updates", subgraphs: bool = False,
        **options: Unpack[Options[ContextT]],
    ) -> AsyncGenerator[Any]: ...
    def astream(
        self, input: Any, config: Config = None, *,
        stream_mode: Modes = "updates", subgraphs: bool = False, **options: Any,
    ) -> Any:
        return super().astream(
            input, config, stream_mode=stream_mode, subgraphs=subgraphs, **options
        )
    # fmt: on
