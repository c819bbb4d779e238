"""Telling what was found: to `lcel check` as notes, and to anyone else as mypy's errors."""

from os.path import abspath
from pathlib import Path
from traceback import extract_tb

from mypy.errorcodes import ErrorCode
from mypy.nodes import Context, Node, OpExpr
from mypy.util import decode_python_encoding

from lcel.mypy import comments, survey
from lcel.mypy.catalogue import RULES, Rule
from lcel.mypy.facts.records import Problem
from lcel.mypy.syntax.checker import Checker

PIPELINE = ErrorCode(survey.PIPELINE, "Check pipelines, graphs and agents", "General")
SURVEY = ErrorCode(survey.SURVEY, "Note what lcel check prints", "General", default_enabled=False)
CODES = {
    name: ErrorCode(name, rule.summary, "General", sub_code_of=PIPELINE)
    for name, rule in RULES.items()
}
#: The notes for `lcel check` carry their own places.
TOP = Context(1)


def report(checker: Checker, name: str, problem: Problem, hooked: Context) -> None:
    """Report a rule's problem, from a hook on the code `hooked`."""
    rule = RULES[name]
    if is_expected(checker, rule, problem.where):
        return
    # mypy watches an operator with two filters. An error seen by them has it try the reflected
    # method, give the pipe the type Any and add messages of its own.
    lifting = 2 if isinstance(hooked, OpExpr) and not checker.is_ending() else 0
    problem = problem._replace(message=problem.message[:1].upper() + problem.message[1:])
    if any(_is_silenced(checker, name, each) for each in (problem.where, problem.via or hooked)):
        return
    if checker.is_surveying():
        where = place(checker, problem.where)
        finding = survey.Finding(where, name, _severity(problem), problem.message)
        checker.note(survey.noted(finding), TOP, SURVEY, lifting=lifting)
    # mypy has no warnings. And the plugin itself looks for errors when it tries an expression.
    is_an_error = rule.is_a_type_error or not problem.is_warning
    if is_an_error and (checker.is_in_trial() or not checker.is_surveying()):
        _fail(checker, name, problem, hooked, lifting)


def tell(checker: Checker, fact: survey.Subject | survey.Failure) -> None:
    """Leave a fact for `lcel check`."""
    checker.note(survey.noted(fact), TOP, SURVEY, lifting=None)


def tell_failure(checker: Checker, error: BaseException, where: Context) -> None:
    """Say that the plugin has failed, which leaves the code at `where` unchecked."""
    cause = error.__context__ if isinstance(error, SystemExit) else error
    reason = (
        f"lcel's plugin failed here with {cause!r}{_last_line_of_ours(cause)}. Please report this"
    )
    if checker.is_surveying():
        tell(checker, survey.Failure(place(checker, where), reason))
    else:
        checker.note(reason, where, PIPELINE, lifting=None)


def _last_line_of_ours(error: BaseException | None) -> str:
    """It tells the author of a rule where to look, since no traceback is shown."""
    plugin = Path(__file__).parent
    for frame in reversed(extract_tb(error.__traceback__ if error else None)):
        if Path(frame.filename).is_relative_to(plugin):
            return f", in {Path(frame.filename).relative_to(plugin).as_posix()}:{frame.lineno}"
    return ""


def place(checker: Checker, where: Context) -> survey.Extent:
    file = abspath(checker.sources.home(where).module.path)
    end_line = where.end_line or where.line
    end_column = where.end_column or where.column + 1
    if getattr(where, "body", None) and not hasattr(where, "expr"):  # A `def` is its first line.
        end_line = where.line
        end_column = where.column + len("def")
    return survey.Extent(file, where.line, where.column + 1, end_line, end_column)


def is_expected(checker: Checker, rule: Rule, where: Context) -> bool:
    """Whether the code is there to raise the rule's exception, as in a test or a lesson."""
    control = checker.sources.home(where).control
    expected = control.expected_errors(where) if isinstance(where, Node) else set()
    return bool(rule.raises) and bool(expected & {*rule.raises, "Exception"})


def _severity(problem: Problem) -> survey.Severity:
    return "warning" if problem.is_warning else "error"


def _fail(checker: Checker, name: str, problem: Problem, hooked: Context, lifting: int) -> None:
    """mypy keeps an error in the module that it checks, so the text may name a line of another."""
    sources = checker.sources
    where = problem.where
    message = problem.message
    via = problem.via if problem.via and sources.home(problem.via) is sources.here else hooked
    if sources.home(where) is not sources.here:
        if _is_ignored(checker, name, where):
            return
        message = f"{message}, at {sources.home(where).module.path}:{where.line}"
        where = via
    elif _is_ignored(checker, name, via):
        where = via
    # Under the rule's own code, a strict mypy would ask for a narrower comment.
    is_broad = survey.PIPELINE in sources.here.module.ignored_lines.get(where.line, ())
    checker.fail(message, where, PIPELINE if is_broad else CODES[name], lifting=lifting)


def _is_silenced(checker: Checker, name: str, where: Context) -> bool:
    """Whether a comment silences the rule here."""
    if _is_ignored(checker, name, where):
        return checker.is_surveying()  # Otherwise mypy must see for itself that it is used.
    source = checker.source(checker.sources.home(where).module)
    # Most files have no such comment, and need not be tokenised.
    if b"lcel:" not in source:
        return False
    found = comments.read(decode_python_encoding(source))
    return found.silence(name, where.line, where.end_line or 0)


def _is_ignored(checker: Checker, name: str, where: Context) -> bool:
    """Whether the line says `# type: ignore[pipeline]`, or names the rule."""
    codes = checker.sources.home(where).module.ignored_lines.get(where.line, ())
    return survey.PIPELINE in codes or name in codes
