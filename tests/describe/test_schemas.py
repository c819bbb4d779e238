"""What a runnable says about itself: its name, its types and its JSON schemas."""

from collections.abc import Iterator
from typing import Any

from lcel import (
    ConfigurableField,
    Runnable,
    RunnableConfig,
    RunnableGenerator,
    RunnableLambda,
    RunnableParallel,
    RunnablePassthrough,
    RunnableSequence,
    RunnableSerializable,
)

Schema = dict[str, Any]


class Truncate(RunnableSerializable[str, str]):
    width: int = 8

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> str:
        return input[: self.width]


class IsEven(Runnable[int, bool]):
    def invoke(self, input: int, config: RunnableConfig | None = None, **kwargs: Any) -> bool:
        return input % 2 == 0


def size(text: str) -> int:
    return len(text)


def halve(n: int) -> float:
    return n / 2


def words(text: str) -> list[str]:
    return text.split()


def part(schema: Schema, *path: str) -> Schema:
    """The subschema at `path`, whether it is written inline or as a `$ref`."""
    node = schema
    for key in path:
        node = node[key]
        if "$ref" in node:
            node = {**schema["$defs"][node["$ref"].rsplit("/", 1)[-1]], **node}
    return node


def property_types(schema: Schema) -> dict[str, Any]:
    return {k: part(schema, "properties", k).get("type") for k in schema["properties"]}


def ends(runnable: Runnable[Any, Any]) -> tuple[Any, Any]:
    return (
        runnable.get_input_jsonschema().get("type"),
        runnable.get_output_jsonschema().get("type"),
    )


def test_default_names_come_from_the_function_or_the_class() -> None:
    step = RunnableLambda(size)

    assert step.get_name() == "size"
    assert RunnableLambda(lambda value: value).get_name() == "RunnableLambda"
    assert IsEven().get_name() == "IsEven"
    assert (step | halve).get_name() == "RunnableSequence"
    assert RunnableParallel(a=size, b=words).get_name() == "RunnableParallel<a,b>"
    assert RunnablePassthrough.assign(a=size).get_name() == "RunnableAssign<a>"
    assert step.map().get_name() == "RunnableEach<size>"


def test_a_name_can_be_given_and_survives_binding() -> None:
    step = RunnableLambda(size, name="measure")

    assert step.name == "measure"
    assert step.bind().get_name() == step.with_retry().get_name() == "measure"
    assert step.pipe(halve, name="half").get_name() == "half"
    assert RunnableSequence(size, halve, name="half").get_name() == "half"
    assert Truncate(name="clip").get_name() == "clip"


def test_a_function_gives_its_annotations_as_types_and_schemas() -> None:
    step = RunnableLambda(size)

    assert (step.InputType, step.OutputType) == (str, int)
    assert ends(step) == ("string", "integer")
    assert step.input_schema.model_json_schema() == step.get_input_jsonschema()
    assert step.output_schema.model_json_schema() == step.get_output_jsonschema()
    assert step.get_input_schema().model_json_schema()["type"] == "string"
    assert step.get_output_schema().model_json_schema()["type"] == "integer"
    assert RunnableLambda(words).get_output_jsonschema()["items"] == {"type": "string"}


def test_a_function_without_annotations_accepts_and_returns_anything() -> None:
    step = RunnableLambda(lambda value: value)

    assert (step.InputType, step.OutputType) == (Any, Any)
    assert ends(step) == (None, None)


def test_a_subclass_gives_its_generic_arguments_as_types_and_schemas() -> None:
    assert (IsEven().InputType, IsEven().OutputType) == (int, bool)
    assert ends(IsEven()) == ("integer", "boolean")
    assert (Truncate().InputType, Truncate().OutputType) == (str, str)


def test_the_keys_a_function_reads_become_its_input_schema() -> None:
    def address(row):
        return row["street"], row.get("city")

    badge = RunnableLambda(lambda row: row["first"] + row["last"])

    schema = badge.input_schema.model_json_schema()
    assert schema["type"] == "object"
    assert set(schema["properties"]) == set(schema["required"]) == {"first", "last"}
    schema = RunnableLambda(address).get_input_jsonschema()
    assert set(schema["properties"]) == {"street", "city"}


def test_a_sequence_takes_its_first_input_and_its_last_output() -> None:
    pipeline = RunnableLambda(size) | halve

    assert (pipeline.InputType, pipeline.OutputType) == (str, float)
    assert ends(pipeline) == ("string", "number")


def test_a_parallel_outputs_one_required_property_per_branch() -> None:
    parallel = RunnableParallel(n=size, parts=words)

    schema = parallel.get_output_jsonschema()

    assert ends(parallel) == ("string", "object")
    assert property_types(schema) == {"n": "integer", "parts": "array"}
    assert set(schema["required"]) == {"n", "parts"}


def test_a_parallel_needs_every_key_that_its_branches_read() -> None:
    def left(row):
        return row["a"]

    def right(row):
        return row["b"]

    schema = RunnableParallel(x=left, y=right).get_input_jsonschema()

    assert set(schema["properties"]) == {"a", "b"}


def test_wrappers_keep_the_schemas_and_map_makes_them_arrays() -> None:
    step = RunnableLambda(size)

    for wrapper in (step.bind(), step.with_retry(), step.with_fallbacks([step])):
        assert ends(wrapper) == ("string", "integer")
    assert ends(step.map()) == ("array", "array")
    assert part(step.map().get_output_jsonschema(), "items")["type"] == "integer"


def test_with_types_overrides_the_schemas() -> None:
    step = RunnableLambda(size)

    assert ends(step.with_types(input_type=list[str])) == ("array", "integer")
    assert ends(step.with_types(output_type=float)) == ("string", "number")


def test_the_config_schema_lists_the_configurable_parts_of_a_whole_chain() -> None:
    clip = Truncate().configurable_fields(
        width=ConfigurableField(id="limit", description="Characters to keep")
    )
    pipeline = clip | Truncate().configurable_alternatives(
        ConfigurableField(id="finish"), default_key="plain", count=RunnableLambda(size)
    )

    schema = pipeline.config_schema().model_json_schema()

    limit = part(schema, "properties", "configurable", "properties", "limit")
    finish = part(schema, "properties", "configurable", "properties", "finish")
    assert (limit["type"], limit["default"]) == ("integer", 8)
    assert limit["description"] == "Characters to keep"
    assert (set(finish["enum"]), finish["default"]) == ({"plain", "count"}, "plain")
    assert {spec.id for spec in pipeline.config_specs} == {"limit", "finish"}
    assert pipeline.get_config_jsonschema() == schema


def test_the_config_schema_includes_standard_keys_only_on_request() -> None:
    step = RunnableLambda(size)

    schema = step.get_config_jsonschema(include=["tags", "recursion_limit"])

    assert property_types(schema) == {"tags": "array", "recursion_limit": "integer"}
    assert not step.get_config_jsonschema().get("properties")
    assert list(step.config_specs) == []


def test_a_pipes_schemas_are_titled_after_the_generators_at_its_ends():
    def split(chunks: Iterator[str]) -> Iterator[str]:
        yield from chunks

    def count(chunks: Iterator[str]) -> Iterator[int]:
        yield from map(len, chunks)

    pipe = RunnableGenerator(split) | RunnableGenerator(count)
    assert pipe.get_input_jsonschema() == {"title": "split_input", "type": "string"}
    assert pipe.get_output_jsonschema() == {"title": "count_output", "type": "integer"}
