"""`prompt | model | parser`, where the model is a plain function or generator."""

import asyncio
import json
import re
from typing import TypedDict

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from lcel import RunnableLambda, RunnableParallel, RunnablePassthrough, RunnablePick, add
from lcel.llm import (
    AIMessage,
    AIMessageChunk,
    ChatPromptTemplate,
    JsonOutputParser,
    OutputParserException,
    PydanticOutputParser,
    StrOutputParser,
)
from tests.support import call, modes, output, source, tries

PROMPT = ChatPromptTemplate.from_template("Translate: {text}")
NOTES = {"tides": "The moon pulls the sea.", "rain": "Clouds cool and condense."}


def echo(prompt):
    return AIMessage(prompt.to_messages()[-1].content)


def speaking(*tokens):
    def model(_prompt):
        for token in tokens:
            yield AIMessageChunk(token)

    return RunnableLambda(model)


def retrieve(question):
    return [note for topic, note in NOTES.items() if topic in question]


def test_a_plain_function_serves_as_the_model():
    chain = PROMPT | echo | StrOutputParser()
    assert chain.invoke({"text": "hej"}) == "Translate: hej"
    assert asyncio.run(chain.ainvoke({"text": "hej"})) == "Translate: hej"
    assert chain.batch([{"text": "a"}, {"text": "b"}]) == [
        "Translate: a",
        "Translate: b",
    ]


def test_invoking_a_streaming_model_gives_the_whole_reply():
    chain = PROMPT | speaking("Good", " ", "day")
    assert chain.invoke({"text": "x"}).content == "Good day"
    assert (chain | StrOutputParser()).invoke({"text": "x"}) == "Good day"


def test_str_parser_hands_on_each_token_before_the_next_is_made():
    made = []

    def model(prompts):
        for prompt in prompts:
            for word in prompt.to_messages()[-1].content.split():
                made.append(word)
                yield AIMessageChunk(word)

    stream = (PROMPT | model | StrOutputParser()).stream({"text": "god dag"})
    assert next(stream) == "Translate:"
    assert made == ["Translate:"]
    assert list(stream) == ["god", "dag"]


def test_an_async_generator_model_streams_through_the_parser():
    async def model(prompts):
        async for _ in prompts:
            for token in ("Good", " day"):
                yield AIMessageChunk(token)

    async def main():
        chain = PROMPT | model | StrOutputParser()
        return [token async for token in chain.astream({"text": "x"})]

    assert asyncio.run(main()) == ["Good", " day"]


def test_retrieval_fills_the_prompt_beside_the_question():
    prompt = ChatPromptTemplate.from_template("{context}\nQ: {question}")
    context = RunnableLambda(retrieve) | (lambda notes: " ".join(notes))
    inputs = {"context": context, "question": RunnablePassthrough()}
    chain = inputs | prompt | echo | StrOutputParser()
    assert chain.invoke("why tides?") == "The moon pulls the sea.\nQ: why tides?"


def test_retrieval_streams_its_sources_and_then_the_answer():
    prompt = ChatPromptTemplate.from_template("{sources} {question}")
    answer = prompt | speaking("The ", "moon") | StrOutputParser()
    found = RunnableParallel(sources=retrieve, question=RunnablePassthrough())
    chunks = list(found.assign(answer=answer).stream("why tides?"))
    assert [c["sources"] for c in chunks if "sources" in c] == [[NOTES["tides"]]]
    assert [c["answer"] for c in chunks if "answer" in c] == ["The ", "moon"]


@pytest.mark.parametrize(
    "reply",
    [
        '{"risk": "high", "clauses": [4, 7]}',
        '\n  {\n  "risk": "high",\n  "clauses": [4, 7]\n}\n\n',
        '```json\n{"risk": "high", "clauses": [4, 7]}\n```',
        '```\n{"risk": "high", "clauses": [4, 7]}\n```',
        '```json{"risk": "high", "clauses": [4, 7]}```',
        'Sure!\n\n```json\n{"risk": "high", "clauses": [4, 7]}\n```\nAnything else?',
        '```json\n{"risk": "high", "clauses": [4, 7]}',
    ],
    ids=["bare", "padded", "fenced", "untagged", "inline", "chatty", "unclosed"],
)
def test_json_parser_reads_json_the_way_models_write_it(reply):
    expected = {"risk": "high", "clauses": [4, 7]}
    assert JsonOutputParser().invoke(AIMessage(reply)) == expected
    assert JsonOutputParser().invoke(reply) == expected


@pytest.mark.parametrize("reply", ["I cannot help with that.", ""])
def test_json_parser_refuses_other_text_and_keeps_it_on_the_error(reply):
    with pytest.raises(OutputParserException) as caught:
        JsonOutputParser().invoke(AIMessage(reply))
    assert isinstance(caught.value, ValueError)
    assert caught.value.llm_output == reply


def test_json_parser_streams_a_growing_object_without_repeats():
    tokens = ["```json\n", '{"name": "A', 'da"', ', "tags": ["x"', ', "y"]', "}\n```"]
    assert list((speaking(*tokens) | JsonOutputParser()).stream("go")) == [
        {"name": "A"},
        {"name": "Ada"},
        {"name": "Ada", "tags": ["x"]},
        {"name": "Ada", "tags": ["x", "y"]},
    ]


def test_bad_json_can_be_retried_by_asking_the_model_again():
    replies = iter(["Let me think.", '{"risk": "low"}'])
    chain = PROMPT | (lambda _: AIMessage(next(replies))) | JsonOutputParser()
    patient = chain.with_retry(
        retry_if_exception_type=(OutputParserException,),
        wait_exponential_jitter=False,
    )
    assert patient.invoke({"text": "x"}) == {"risk": "low"}


@pytest.mark.parametrize(
    "reply",
    [
        'As [1] shows: {"a": "x"}. Anything else?',
        '\ufeff```JSON\r\n{"a": "x"}\r\n```',
        '<think>Perhaps {"a": "y"}?</think>\n{"a": "x"}',
    ],
)
def test_json_is_found_amid_prose_whole_or_letter_by_letter(reply):
    assert JsonOutputParser().invoke(reply) == {"a": "x"}
    assert list(JsonOutputParser().transform(iter(reply)))[-1] == {"a": "x"}


@pytest.mark.parametrize(
    "reply", ['{"a": {"b": 1}, "c": ', '```json\n{"a": [1, 2', '{"a": 1} or {"a": 2}', "[" * 99_999]
)
def test_json_that_is_cut_off_or_ambiguous_raises_in_a_stream_too(reply):
    with pytest.raises(OutputParserException) as caught:
        list(JsonOutputParser().transform(iter([reply[:9], reply[9:]])))
    assert caught.value.llm_output == reply


def test_the_step_after_a_growing_list_gets_each_item_once():
    chain = speaking("[1,", " 2,", " 3]") | JsonOutputParser() | sum
    assert list(chain.stream("go")) == [6]


def test_the_pydantic_parser_validates_against_a_typed_dict():
    class Grade(TypedDict):
        score: int

    parser = PydanticOutputParser(pydantic_object=Grade)
    assert parser.invoke('```json\n{"score": "3"}\n```') == {"score": 3}
    assert '"score"' in parser.get_format_instructions()
    with pytest.raises(OutputParserException, match="score"):
        parser.invoke("{}")


@modes("stream", "astream")
@pytest.mark.parametrize(
    "then",
    [
        RunnablePassthrough(),
        *map(RunnablePick, ["text", "count", "safe", "items", ["text", "count"]]),
        RunnablePassthrough.assign(size=lambda row: len(row["text"])).pick(["items", "size"]),
        RunnableParallel(row=RunnablePassthrough(), text=RunnablePick("text")),
    ],
    ids=repr,
)
def test_growing_json_still_adds_up_after_it_is_picked_or_assigned_to(mode, then):
    reply = '{"safe": true, "count": 12, "text": "hey", "items": [1, "two"]}'
    chain = source(lambda: reply) | JsonOutputParser() | then
    assert output(chain, mode, None) == add(call(chain, mode, None)) == chain.invoke(None)


def test_a_parse_error_says_that_the_reply_ran_out_of_tokens():
    reply = AIMessage('{"summary": "The tide', response_metadata={"finish_reason": "length"})
    with pytest.raises(OutputParserException) as caught:
        JsonOutputParser().invoke(reply)
    assert re.search("length|token|truncat", str(caught.value), re.IGNORECASE)


@pytest.mark.parametrize("mode", ["invoke", "stream"])
@pytest.mark.parametrize("parser", [StrOutputParser(), JsonOutputParser()], ids=repr)
@pytest.mark.parametrize(
    "about",
    [
        {"stopReason": "max_tokens"},
        {"stopReason": "guardrail_intervened"},
        {"finish_reason": "PROHIBITED_CONTENT"},
        {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}},
    ],
)
def test_each_providers_way_to_say_that_a_reply_was_cut_off(mode, parser, about):
    with pytest.raises(OutputParserException, match="cut off"):
        call(parser, mode, AIMessage("12", response_metadata=about))


def test_a_parse_error_says_that_the_model_declined():
    reply = AIMessage("", additional_kwargs={"refusal": "That is private."})
    with pytest.raises(OutputParserException) as caught:
        JsonOutputParser().invoke(reply)
    assert re.search("refus|That is private", str(caught.value), re.IGNORECASE)


def test_json_keeps_growing_after_a_raw_line_break_in_a_string():
    tokens = ['{"poem": "Roses', "\nare red", '", "by": "A', 'da"}']
    snapshots = list(JsonOutputParser().transform(iter(tokens)))
    assert {"poem": "Roses\nare red", "by": "A"} in snapshots


def test_the_first_of_two_fenced_values_does_not_win_in_silence():
    with_code = '```json\n{"total": 12}\n```\nRead it so:\n```python\nprint(total)\n```'
    assert JsonOutputParser().invoke(with_code) == {"total": 12}
    reply = '```json\n{"total": 11}\n```\nSorry, I miscounted:\n```json\n{"total": 12}\n```'
    with pytest.raises(OutputParserException, match="ambiguous"):
        JsonOutputParser().invoke(reply)


def test_thinking_is_skipped_when_only_its_closing_tag_is_in_the_reply():
    assert JsonOutputParser().invoke('{"tag": "</think>"}') == {"tag": "</think>"}
    reply = 'A first try:\n```json\n{"safe": true}\n```\nNo, it is not.\n</think>\n{"safe": false}'
    assert JsonOutputParser().invoke(reply) == {"safe": False}


def test_a_brace_too_few_does_not_give_an_inner_part_as_the_whole():
    with pytest.raises(OutputParserException, match="no beginning"):
        JsonOutputParser().invoke('"buyer": {"name": "Ada"}, "total": 12}')


def test_fields_inside_a_wrapper_do_not_give_an_empty_model():
    class Contact(BaseModel):
        name: str | None = None
        town: str | None = None

    parser = PydanticOutputParser(pydantic_object=Contact)
    assert parser.invoke("{}") == Contact()
    assert parser.invoke('{"name": "Ada", "mood": "calm"}') == Contact(name="Ada")
    with pytest.raises(OutputParserException, match="none of its keys"):
        parser.invoke('{"properties": {"name": "Ada", "town": "Oslo"}}')


@pytest.mark.parametrize("wrap", ["{}", "Here: {} Enjoy!", "```json\n{}\n```"])
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('{"a": [1, 2,],}', {"a": [1, 2]}),
        ("{'a': True, 'b': None}", {"a": True, "b": None}),
        ("""{'a': 'it\\'s "so"', 'b': "None,]"}""", {"a": 'it\'s "so"', "b": "None,]"}),
    ],
)
def test_a_slip_with_one_meaning_is_read(wrap, text, value):
    assert invoked(wrap.format(text)) == streamed(wrap.format(text)) == value


@pytest.mark.parametrize("text", ["[1,,]", '{"a": 1 "b": 2}', "{'a': 'it's'}", "{a: 1}"])
def test_a_slip_that_needs_a_guess_is_refused(text):
    with pytest.raises(OutputParserException):
        invoked(text)


def invoked(tokens):
    return JsonOutputParser().invoke("".join(tokens))


def streamed(tokens):
    return [*JsonOutputParser().transform(iter(tokens))][-1]


def reading(read, tokens):
    """As JSON text, in which 1, 1.0 and true differ, and NaN equals itself."""
    try:
        return json.dumps(read(tokens))
    except OutputParserException:
        return None


PIECES = st.text(st.characters(), max_size=3) | st.sampled_from(
    [
        *"{}[]\"',:\\ \n`~1.e-\ud800\udc00\ufeff",
        *("```", "```json\n", "~~~", "<think>", "</think>", "true", "None", "NaN", "\\ud83d"),
        *('{"a": ', "{'a': ", '"b"', '{"a": 1}', "[1]", "1.0", "Sure: "),
    ]
)


@settings(max_examples=tries(500))
@given(st.lists(PIECES, min_size=1, max_size=12))
@example(['{"a": "', "\ud800", '"}'])
def test_on_any_text_a_stream_ends_as_invoke_does(tokens):
    assert reading(streamed, tokens) == reading(invoked, tokens)


@pytest.mark.parametrize("tokens", [["[1", ".0]"], ["[1]", "[true]"]])
def test_a_stream_ends_with_the_right_type_of_number(tokens):
    assert reading(streamed, tokens) == reading(invoked, tokens)
