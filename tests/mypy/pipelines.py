"""A Hypothesis strategy for the source of pipelines that are correct, or have one planted bug.

A kind of value is "int", "str", "words" (a list of str), or a dict of kinds for a row.
"""

from typing import NamedTuple

from hypothesis import strategies as st

PRELUDE = """
from operator import itemgetter
from lcel import RunnableBranch, RunnableLambda, RunnableParallel, RunnablePassthrough
from lcel import RunnableSequence
from lcel.llm import PromptTemplate

def half(n: int) -> int: return n // 2
def digits(n: int) -> str: return str(n.bit_length())
def shout(text: str) -> str: return text.upper()
def split(text: str) -> list[str]: return text.split()
def longest(words: list[str]) -> int: return max(map(len, words.copy() + [""]))
"""
#: For each kind: steps that take it, and their outputs. Each raises on any other kind.
STEPS = {
    "int": {"half": "int", "digits": "str", "(lambda n: n.bit_length() + 1)": "int"},
    "str": {"shout": "str", "split": "words", "(lambda text: text.title().count('a'))": "int"},
    "words": {"longest": "int", "(lambda words: ' '.join(words.copy() + ['a']))": "str"},
}
VALUES = {"int": "7", "str": "'a cat'", "words": "['a', 'cat']"}
KEYS = st.lists(st.sampled_from("abcd"), min_size=1, max_size=3, unique=True)
KINDS = st.sampled_from(sorted(STEPS))
WRAPPERS = ["{}", "{}", "{}.with_config(tags=['t'])", "{}.with_retry(stop_after_attempt=1)"]


class Program(NamedTuple):
    correct: str
    broken: str


class Writer:
    """Writes one program. Each simple step is a slot, of which one is later filled wrongly."""

    def __init__(self, draw):
        self.draw = draw
        self.lines = []
        self.slots = []

    def pick(self, options):
        return self.draw(st.sampled_from(options))

    def slot(self, right, wrong):
        self.slots.append((right, wrong))
        return f"<{len(self.slots) - 1}>"

    def named(self, source):
        """The expression, or now and then a variable that holds it."""
        if self.draw(st.integers(0, 3)):
            return source
        self.lines.append(f"step{len(self.lines)} = {source}")
        return f"step{len(self.lines) - 1}"

    def pipe(self, kind, depth):
        steps = []
        for _ in range(self.draw(st.integers(1, 3))):
            step, kind = self.step(kind, depth)
            steps.append(step)
        forms = [
            f"(RunnablePassthrough() | {' | '.join(steps)})",
            f"RunnablePassthrough().pipe({', '.join(steps)})",
            f"RunnableSequence({', '.join(steps)}, RunnablePassthrough())",
        ]
        return self.named(self.pick(WRAPPERS).format(self.pick(forms))), kind

    def step(self, kind, depth):
        forms = [self.read if isinstance(kind, dict) else self.function]
        if depth:
            forms += [self.pipe, self.parallel, self.branch]
            forms += [self.assign, self.prompt] * isinstance(kind, dict)
            forms += [self.each] * (kind == "words")
        return self.pick(forms)(kind, depth - 1)

    def function(self, kind, depth):
        right = self.pick(sorted(STEPS[kind]))
        wrong = self.pick([step for other in STEPS if other != kind for step in STEPS[other]])
        step = self.slot(right, wrong)
        if self.draw(st.booleans()):
            step = self.named(f"RunnableLambda({step})")
        return step, STEPS[kind][right]

    def read(self, row, depth):
        key = self.pick(sorted(row))
        form = self.pick(["itemgetter('{}')", "(lambda row: row['{}'])"])
        return form.format(self.slot(key, "absent")), row[key]

    def prompt(self, row, depth):
        first, last = min(row), self.slot(max(row), "absent")
        template = self.named(f"'{{{first}}} and {{{last}}}'")
        prompt = self.named(f"PromptTemplate.from_template({template})")
        return f"({prompt} | (lambda value: value.to_string()))", "str"

    def branches(self, kind, depth, form):
        found = {key: self.step(kind, depth) for key in self.draw(KEYS)}
        source = ", ".join(form.format(key, step) for key, (step, _) in found.items())
        return source, {key: output for key, (_, output) in found.items()}

    def parallel(self, kind, depth):
        outer, inner = self.pick([("{{{}}}", "'{}': {}"), ("RunnableParallel({})", "{}={}")])
        source, row = self.branches(kind, depth, inner)
        source = outer.format(source)
        return self.named(source) if "lambda" not in source or outer[0] == "R" else source, row

    def assign(self, row, depth):
        source, added = self.branches(row, depth, "{}={}")
        return self.named(f"RunnablePassthrough.assign({source})"), row | added

    def branch(self, kind, depth):
        step, output = self.step(kind, depth)
        return self.named(f"RunnableBranch((lambda _: True, {step}), {step})"), output

    def each(self, kind, depth):
        return f"RunnableLambda({self.slot('shout', 'half')}).map()", "words"

    def source(self, planted):
        source = PRELUDE + "\n".join(self.lines) + "\n"
        for index, fillings in enumerate(self.slots):
            source = source.replace(f"<{index}>", fillings[index == planted])
        return source


def _value(kind):
    if isinstance(kind, dict):
        return "{" + ", ".join(f"'{key}': {_value(each)}" for key, each in kind.items()) + "}"
    return VALUES[kind]


def _uses(source, kind):
    """Expressions that type-check and run only if `source` is of this kind."""
    if isinstance(kind, dict):
        return [use for key, each in kind.items() for use in _uses(f"{source}['{key}']", each)]
    return [f"{min(step for step in STEPS[kind] if step.isidentifier())}({source})"]


@st.composite
def programs(draw):
    writer = Writer(draw)
    kind = draw(
        KINDS | KEYS.flatmap(lambda keys: st.fixed_dictionaries(dict.fromkeys(keys, KINDS)))
    )
    pipeline, output = writer.pipe(kind, depth=3)
    writer.lines += [f"result = {pipeline}.invoke({_value(kind)})", *_uses("result", output)]
    return Program(writer.source(None), writer.source(draw(st.integers(0, len(writer.slots) - 1))))
