"""The plugin knows some classes by their full names, and would go silent if one moved."""

from pkgutil import resolve_name

import pytest

from lcel.mypy.algebra import names


@pytest.mark.parametrize(
    "fullname", [*names.CONFIGS, *names.RUNNABLES, *names.MESSAGES, *names.TOOL_MESSAGES]
)
def test_a_full_name_is_where_its_class_is_defined(fullname):
    found = resolve_name(fullname)
    assert f"{found.__module__}.{found.__name__}" == fullname
