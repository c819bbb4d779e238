"""Changing a field or swapping a step at call time, through `configurable`."""

import asyncio
from typing import Any

import pytest

from lcel import (
    ConfigurableField,
    ConfigurableFieldMultiOption,
    ConfigurableFieldSingleOption,
    Runnable,
    RunnableConfig,
    RunnableLambda,
    RunnableSerializable,
)


class Repeat(RunnableSerializable[str, str]):
    times: int
    glue: str = "-"

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> str:
        return self.glue.join([input] * self.times)


class Garnish(RunnableSerializable[str, str]):
    toppings: list[str]

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> str:
        return " + ".join([input, *self.toppings])


def using(**values: Any) -> RunnableConfig:
    return {"configurable": values}


def adjustable() -> RunnableSerializable[str, str]:
    return Repeat(times=2, glue="/").configurable_fields(
        times=ConfigurableField(id="count", name="Count", description="How often")
    )


def test_a_field_is_set_by_its_id_for_one_call_and_other_fields_are_kept() -> None:
    original = Repeat(times=2, glue="/")
    repeat = original.configurable_fields(times=ConfigurableField(id="count"))

    assert isinstance(repeat, RunnableSerializable)
    assert repeat.invoke("a", using(count=3)) == "a/a/a"
    assert repeat.with_config(configurable={"count": 1}).invoke("a") == "a"
    assert repeat.invoke("a") == "a/a"
    assert repeat.invoke("a", using(times=5, glue="+")) == "a/a"
    assert original.times == 2


def test_a_configured_field_applies_to_every_way_of_calling() -> None:
    repeat, thrice = adjustable(), using(count=3)

    async def main() -> None:
        assert await repeat.ainvoke("a", thrice) == "a/a/a"
        assert await repeat.abatch(["a", "b"], [thrice, {}]) == ["a/a/a", "b/b"]
        assert [chunk async for chunk in repeat.astream("a", thrice)] == ["a/a/a"]

    assert repeat.batch(["a", "b"], [thrice, {}]) == ["a/a/a", "b/b"]
    assert list(repeat.stream("a", thrice)) == ["a/a/a"]
    assert list(repeat.transform(iter("a"), thrice)) == ["a/a/a"]
    asyncio.run(main())


def test_settings_reach_a_step_deep_inside_a_chain() -> None:
    pipeline = RunnableLambda(str.upper) | {"text": adjustable().with_retry()}
    preset = pipeline.with_config(configurable={"count": 3})

    assert preset.invoke("a") == {"text": "A/A/A"}
    assert preset.invoke("a", using(count=1)) == {"text": "A"}


def test_only_declared_fields_can_be_made_configurable() -> None:
    with pytest.raises(ValueError):
        Repeat(times=1).configurable_fields(speed=ConfigurableField(id="speed"))


def test_a_single_option_field_is_chosen_by_name() -> None:
    repeat = Repeat(times=2).configurable_fields(
        glue=ConfigurableFieldSingleOption(
            id="joint", options={"dot": ".", "plus": "+"}, default="dot"
        )
    )

    assert repeat.invoke("a") == "a.a"
    assert repeat.invoke("a", using(joint="plus")) == "a+a"


def test_a_multi_option_field_receives_the_list_of_chosen_values() -> None:
    garnish = Garnish(toppings=[]).configurable_fields(
        toppings=ConfigurableFieldMultiOption(
            id="extras", options={"m": "mint", "l": "lime"}, default=["m"]
        )
    )

    assert garnish.invoke("tea") == "tea + mint"
    assert garnish.invoke("tea", using(extras=["l", "m"])) == "tea + lime + mint"


def test_an_alternative_replaces_the_default_step() -> None:
    style = Repeat(times=2).configurable_alternatives(
        ConfigurableField(id="style"),
        default_key="echo",
        loud=RunnableLambda(str.upper),
    )
    pipeline = style | "<{}>".format

    assert isinstance(style, RunnableSerializable)
    assert pipeline.invoke("a") == "<a-a>"
    assert pipeline.invoke("a", using(style="echo")) == "<a-a>"
    assert pipeline.with_config(configurable={"style": "loud"}).invoke("a") == "<A>"
    assert style.batch(["a", "b"], [using(style="loud"), {}]) == ["A", "b-b"]
    assert asyncio.run(style.ainvoke("a", using(style="loud"))) == "A"
    with pytest.raises(ValueError):
        style.invoke("a", using(style="unheard of"))


def test_an_alternative_given_as_a_factory_is_built_only_when_chosen() -> None:
    built: list[str] = []

    def build() -> Runnable[str, str]:
        built.append("loud")
        return RunnableLambda(str.upper)

    style = Repeat(times=2).configurable_alternatives(ConfigurableField(id="style"), loud=build)

    assert style.invoke("a", using(style="default")) == "a-a"
    assert built == []
    assert style.invoke("a", using(style="loud")) == "A"


def test_alternatives_may_have_configurable_fields_of_their_own() -> None:
    def style(*, prefix_keys: bool) -> Runnable[str, str]:
        return Repeat(times=1).configurable_alternatives(
            ConfigurableField(id="style"), prefix_keys=prefix_keys, many=adjustable()
        )

    plain = using(style="many", count=3)
    prefixed = using(**{"style": "many", "style==many/count": 3})

    assert style(prefix_keys=False).invoke("a", plain) == "a/a/a"
    assert style(prefix_keys=True).invoke("a", prefixed) == "a/a/a"


@pytest.mark.parametrize(
    "field",
    [
        ConfigurableField("glue"),
        ConfigurableFieldSingleOption("glue", {"dash": "-"}, "dash"),
        ConfigurableFieldMultiOption("glue", {"dash": "-"}, ["dash"]),
    ],
)
def test_a_key_takes_its_alternatives_prefix_unless_it_is_shared(field):
    def keys(field):
        other = Repeat(times=2).configurable_fields(glue=field)
        step = Repeat(times=1).configurable_alternatives(
            ConfigurableField("which"), prefix_keys=True, other=other
        )
        return {spec.id for spec in step.config_specs}

    assert keys(field) == {"which", "which==other/glue"}
    assert keys(field._replace(is_shared=True)) == {"which", "glue"}
