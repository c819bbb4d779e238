import json

from lcel import ConfigurableField, RunnableLambda
from lcel.laws.steps import Append
from tests.support import inc


def test_a_pipeline_is_plain_json_that_is_the_same_every_time_and_has_no_secret():
    def build():
        step = RunnableLambda(inc).bind(api_key="hunter2", url="https://me:hunter2@host/", n=1.5)
        return step | {"a": Append().configurable_fields(ending=ConfigurableField("end"))}

    text = json.dumps(build().to_json(), allow_nan=False)
    assert text == json.dumps(build().to_json())
    assert "hunter2" not in text
    assert json.loads(text)["kwargs"]["steps"][0]["kwargs"]["kwargs"] == {
        "url": "https://host/",
        "n": 1.5,
    }
