"""The facts that rules go by. A rule needs to know nothing of mypy to read them.

Those that take long to work out are functions, which a rule calls if it needs them.
A `Graph`, `Node`, `Edge` or `Router` here is what the code shows of one, before anything runs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import Literal, NamedTuple, Protocol, TypeAlias

from mypy.nodes import Context

#: A piece of the program. A rule only passes it on, to say where a problem is.
Where: TypeAlias = Context

INTERRUPT = "__interrupt__"
STRUCTURED = "structured_response"
NODE_HOOKS = ("before_agent", "before_model", "after_model", "after_agent")
#: The label of a step that runs tools.
A_TOOL = "a tool"


class Problem(NamedTuple):
    """What a rule finds. If `where` is in a node's function, `via` is where that node is added."""

    where: Where
    message: str
    via: Where | None = None
    is_warning: bool = False


# Values and keys.


Kind: TypeAlias = Literal[
    "none", "text", "number", "message", "list", "dict", "code", "pending", ""
]


class Value(Protocol):
    """What is known of a value. Its text is its type."""

    @property
    def kind(self) -> Kind:
        """What it is sure to be. A function or a Runnable is `code`, and a coroutine `pending`."""

    @property
    def is_an_enum(self) -> bool: ...

    def fits(self, declared: Value) -> bool:
        """False if it is sure not to be of that type."""

    @property
    def item(self) -> Value:
        """What it holds, if it is a list."""


class Reducer(Enum):
    NONE = auto()
    ADD = auto()  # `operator.add`, so writing what it holds repeats that.
    SYMMETRIC = auto()  # Another of Python's own, which takes what the key holds.
    MESSAGES = auto()  # `add_messages`
    UNKNOWN = auto()


class Channel(NamedTuple):
    """A key of a state. It `has_default` if it can be read before anything writes it."""

    type: Value
    reducer: Reducer
    reducer_name: str
    has_default: bool
    #: Whether its reducer is a function that is known by name, and not a marker or a lambda.
    has_plain_reducer: bool = False
    where: Where | None = None
    #: Whether it is declared with a default that nothing applies, as in a `TypedDict`.
    has_idle_default: bool = False


class Schema(NamedTuple):
    """A class that declares keys. With `is_open`, it may have others that cannot be seen."""

    name: str
    channels: Mapping[str, Channel]
    is_open: bool
    #: The attributes of the object that a node gets, or None if that is not known.
    attributes: frozenset[str] | None
    #: Whether that object takes `state["key"]`.
    is_indexed: bool
    #: Whether it is a pydantic model, which converts what it is given, or refuses it.
    validates: bool
    type: Value | None = None


# What a function does.


class Read(NamedTuple):
    """A look at one key: `state["key"]`, `state.key`, or a `probe` such as `state.get("key")`."""

    key: str
    where: Where
    how: Literal["index", "attribute", "probe"]
    #: Whether each call gets there.
    is_sure: bool
    #: Whether the function also probes or sets the key, or handles its absence.
    is_guarded: bool
    #: Whether a probe is of a key that callers give, as `state.get("limit", 3)` suggests.
    is_a_setting: bool = False
    #: Whether it is one of several probes that `or` joins, as for two spellings of a key.
    has_another: bool = False


class Write(NamedTuple):
    key: str
    where: Where
    value: Value
    is_sure: bool = True
    #: Whether the value holds all that the key held before, as `state["log"] + [entry]` does.
    repeats_key: bool = False
    #: Whether it is only a part of that, as `state["log"][-5:]` is.
    shortens_key: bool = False
    #: Whether it goes past the reducer, in an `Overwrite`.
    overwrites: bool = False
    #: Whether it is made only if the key is missing, as by `setdefault`.
    is_a_default: bool = False
    #: The code that gives the value.
    source: Where | None = None
    #: Whether it is a list that is written out item by item.
    is_spelt_out: bool = False
    #: Whether it is a message that is made anew of a reply's text, without its tool calls.
    is_only_text: bool = False


class Update(NamedTuple):
    """A dict of keys to write. With `is_open` it may have more, and `has_state` all the state's."""

    where: Where
    writes: Mapping[str, Write] = {}
    is_open: bool = False
    has_state: bool = False

    def may_write(self, key: str) -> bool:
        return self.is_open or key in self.writes


class Target(NamedTuple):
    """A mention of a node, mostly as where to go next.

    The name is None if it is computed, and a `Send` has a `payload`.
    """

    where: Where
    name: str | None
    payload: Update | None = None
    #: Whether it stands for one task for each item of a list.
    is_repeated: bool = False
    #: Whether it can be in its list with any other of which that holds, so that both start.
    starts_with_others: bool = False
    #: What an edge or a path map was given in place of a name, if that is no known text.
    given: Value | None = None


class Exit(NamedTuple):
    """One way to return: the value, what it writes as an update, and where it leads."""

    where: Where
    value: Value
    update: Update
    targets: Sequence[Target] = ()
    is_command: bool = False
    #: Whether it goes on in the parent graph.
    leaves: bool = False
    #: Whether it is the end of the body, or a `return` with nothing after it.
    is_implicit: bool = False
    #: Whether it is the coroutine of an async call.
    is_unawaited: bool = False


class Effects(NamedTuple):
    """What a function does with the state that it is given, in its helpers too."""

    reads: Sequence[Read]
    #: What it assigns in place, as in `state["key"] = value`.
    sets: Update
    exits: Sequence[Exit]
    #: Whether it may pause, raise or end the program. That takes reading all that it calls.
    may_stop: Callable[[], bool]
    #: Where it passes the whole state to a function.
    handed_on: Sequence[Where]


# Graphs.


class Step(NamedTuple):
    """A node's function or a router. Its `effects` are None if its body cannot be seen."""

    label: str
    where: Where
    effects: Effects | None
    #: The keys that it is shown, or None if it may be sent something else than the state.
    sees: Schema | None
    #: What it returns by its annotation, which is all that is known if there are no effects.
    declared_exits: Sequence[Exit] = ()
    #: What it reads, if it is one of the libraries' own.
    declared_reads: Sequence[Read] = ()
    async_name: str = ""
    #: Whether its first parameter names a class with keys.
    picks_keys: bool = False
    #: The `X` of its `Runtime[X]`.
    context: Value | None = None
    #: Whether it, or one of its tools, is sure to look inside `runtime.context`.
    needs_context: bool = False
    #: The names in its `Literal[...]` or `Command[Literal[...]]`, which must all exist.
    declared_targets: Sequence[Target] = ()
    #: The tools that it offers to a model, and those that it can run as a `ToolNode`.
    offers: Mapping[str, Where] = {}
    tools: frozenset[str] | None = None
    #: Where it calls a model, if it is sure to offer that no tools and to call nothing else.
    bare_model: Where | None = None
    #: Its parameters that a graph fills by their names, such as `config` and `store`.
    supplied: Mapping[str, Where] = {}
    #: The annotation of its `config`, if LangGraph takes that for no config's.
    config_annotation: str | None = None
    subgraph: Graph | None = None
    #: The parameters that nothing will fill, or None if it has none for the state.
    unfilled: Sequence[str] | None = ()
    #: If it is a pipeline, what it lacks in the state, by the name of the rule.
    problems: Sequence[tuple[str, Problem]] = ()
    #: If its module also calls it by hand, the keys that those calls are seen to give.
    given_by_hand: frozenset[str] | None = None

    @property
    def exits(self) -> Sequence[Exit]:
        return self.effects.exits if self.effects else self.declared_exits

    @property
    def reads(self) -> Sequence[Read]:
        return self.effects.reads if self.effects else self.declared_reads

    def may_write(self, key: str) -> bool:
        return any(each.update.may_write(key) for each in self.exits)


class Node(NamedTuple):
    """It `is_sure` if the graph always has it, and has it with this step.

    Its `name` has a `GAP` for each part that is not known, as in `f"worker_{n}"`.
    """

    name: str
    where: Where
    step: Step
    is_sure: bool
    is_deferred: bool = False


class Edge(NamedTuple):
    """A plain edge. With several `sources`, it waits for them all.

    It has at least one: a list that is empty, or cannot be read, is one source with no name.
    """

    sources: Sequence[Target]
    target: Target
    where: Where
    is_sure: bool


class Router(NamedTuple):
    """A conditional edge. `paths` has its path map, with a gap in a key that is not known."""

    source: Target
    step: Step
    paths: Mapping[str, Target] | None
    where: Where
    is_sure: bool
    #: Whether its function is a closure, or is wired by a test, which may rule out some answers.
    has_settings: bool = False
    #: Whether its function also serves another graph, for which some answers may be meant.
    is_shared: bool = False


class Compilation(NamedTuple):
    """A call of `compile`, or of a function that makes an agent."""

    where: Where
    #: None if that cannot be seen.
    has_checkpointer: bool | None
    breakpoints: Sequence[Target] = ()
    checkpointer: Value | None = None


class Invocation(NamedTuple):
    """A call of a compiled graph: to run it, or to read or edit a thread."""

    label: str
    where: Where
    method: str
    compilation: Compilation | None
    #: Its input or its edit, or None if it has neither.
    given: Exit | None
    resumes: bool
    #: Whether it is sure to be made outside any run, whose config it would inherit.
    is_outermost: bool
    #: Whether it stands in a loop or a function, and may be given the same thread each time.
    may_come_back: bool
    #: The keys of its config and of that config's `configurable`, if all can be seen.
    settings: Sequence[str] | None
    #: The ids that its thread may have, or none if they cannot be seen.
    threads: frozenset[str]
    #: Where a key of the snapshot that it gives is read, with no test that the thread exists.
    blind_read: Where | None
    keywords: Mapping[str, Where]
    known_keywords: Sequence[str]
    context: Value | None
    #: What it gives to the one question that waits, in `Command(resume=...)`.
    answer: Value | None
    #: The nodes that it names, in a breakpoint or `as_node`, by keyword.
    names: Sequence[tuple[str, Target]]
    #: The keys that the code around it looks for, in any dict.
    keys_read: frozenset[str]


class Question(NamedTuple):
    """A call of `interrupt`: the type of its `answer`, and whether it `takes` a value for one."""

    answer: Value
    takes: Callable[[Value], bool]


class ContextRead(NamedTuple):
    """`get_runtime().context.name`, in a step or in what it calls."""

    step: Step
    name: str
    where: Where


class Hook(NamedTuple):
    """A method of an agent's middleware, such as `before_model`, or `abefore_model`."""

    middleware: str
    name: str
    step: Step
    #: None if that cannot be seen.
    can_jump_to: Sequence[str] | None
    where: Where
    #: The exits that are taken only once a reply has been found to call no tool.
    after_a_final_reply: Sequence[Where] = ()

    @property
    def is_a_node(self) -> bool:
        return self.name.endswith(NODE_HOOKS)


class Agent(NamedTuple):
    """What `create_agent` or `create_react_agent` is given. Lone middleware has no `maker`."""

    maker: str
    keywords: Mapping[str, Where]
    known_keywords: Sequence[str]
    middleware: Sequence[Target]
    hooks: Sequence[Hook]


class Graph(NamedTuple):
    """All that one module shows of a graph."""

    where: Where
    is_lcels: bool
    state: Schema
    input: Schema
    output: Schema
    #: The state, the input and output, and each class that a step's annotation names.
    schemas: Sequence[Schema]
    #: Every key of those, as the declaration that counts has it.
    channels: Mapping[str, Channel]
    has_all_keys: bool
    context: Value | None
    nodes: Sequence[Node]
    edges: Sequence[Edge]
    routers: Sequence[Router]
    #: Where it may get nodes and edges that cannot be seen.
    obstacle: Where | None
    compilations: Sequence[Compilation]
    runs: Sequence[Invocation] = ()
    #: If nothing is done with it once it is wired, the call that compiles another in its place.
    passed_over_at: Where | None = None
    #: The calls that add to its builder after that is compiled for the last time.
    late_additions: Sequence[Where] = ()
    #: Whether its module stops it from outside, or means it to run into the recursion limit.
    has_brakes: bool = False
    #: The keys that the modules of its steps look for in any dict, and those that they put in one.
    keys_read: frozenset[str] = frozenset()
    keys_given: frozenset[str] = frozenset()
    #: What goes wrong where a key is read, once one of these nodes has made this write.
    misuse_of: Callable[[Sequence[str], Write], str | None] = lambda writers, write: None
    #: What goes wrong when `add_messages` is given what this write gives.
    faults_as_messages: Callable[[Write], Iterable[Problem]] = lambda write: ()
    agent: Agent | None = None
    #: All that it may ask, or None if that cannot be seen.
    questions: Callable[[], Sequence[Question] | None] = lambda: None
    lacking_in_context: Callable[[], Iterable[ContextRead]] = tuple

    @property
    def steps(self) -> list[Step]:
        of_nodes = [each.step for each in self.nodes]
        return of_nodes + [each.step for each in self.routers]

    @property
    def hooks(self) -> Sequence[Hook]:
        return self.agent.hooks if self.agent else ()

    def is_read(self, key: str) -> bool:
        """Whether a step reads the key, or a caller seems to."""
        return any(key in run.keys_read for run in self.runs) or self.is_read_by_a_step(key)

    def is_read_by_a_step(self, key: str) -> bool:
        return any(read.key == key for step in self.steps for read in step.reads)
