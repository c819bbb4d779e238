"""`lcel server`: the command's findings in an editor, when a file is opened or saved."""

import asyncio
import os
import sys
import traceback
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from lcel.check import CannotCheck, files, modules, project
from lcel.check.project import Report, Spot

SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


def serve(python: str | None, caches: Path) -> None:
    """Speak the language server protocol on stdin and stdout, until the editor says to stop."""
    server = LanguageServer("lcel", version("lcel"))
    checker = ProjectChecker(server, python, caches)

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    async def opened(event: types.DidOpenTextDocumentParams) -> None:
        await checker.check(event.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    async def saved(event: types.DidSaveTextDocumentParams) -> None:
        await checker.check(event.text_document.uri)

    # The protocol gets streams of its own. mypy's process closes the standard ones, and if it
    # was forked while this one waited on them, it would find them locked.
    with open(os.dup(0), "rb") as requests, open(os.dup(1), "wb") as replies:
        os.dup2(sys.stderr.fileno(), 1)
        server.start_io(requests, replies)


class ProjectChecker:
    """Checks a file's whole project, since a changed prompt breaks its callers in other files."""

    def __init__(self, server: LanguageServer, python: str | None, caches: Path) -> None:
        self._server = server
        self._python = python
        self._caches = caches
        self._turn = asyncio.Lock()
        # The editor's own spelling of each file's address.
        self._uris: dict[Path, str] = {}
        # For each project, the files that wait for an answer, and those that show findings.
        self._waiting: dict[Path, set[Path]] = defaultdict(set)
        self._marked: dict[Path, set[Path]] = defaultdict(set)

    async def check(self, uri: str) -> None:
        """All the saves that come during one check are answered by the next."""
        name = to_fs_path(uri) if uri.startswith("file:") else None
        if not name or not name.endswith(".py"):
            return
        file = Path(name)
        root = self._root(file)
        self._uris[file] = uri
        self._waiting[root].add(file)
        async with self._turn:
            if asking := self._waiting.pop(root, None):
                await self._answer(root, asking)

    def _root(self, file: Path) -> Path:
        """The nearest project around a file, or else the editor's folder, or else the file."""
        workspace = self._server.workspace
        names = [workspace.root_path, *map(to_fs_path, workspace.folders)]
        opened = {Path(name) for name in names if name}
        around = (each for each in file.parents if modules.is_project(each) or each in opened)
        return next(around, file)

    async def _answer(self, root: Path, asking: set[Path]) -> None:
        try:
            report = await asyncio.to_thread(self._report, root)
        except Exception as error:
            if not isinstance(error, CannotCheck | OSError):
                traceback.print_exc()
            message = types.ShowMessageParams(types.MessageType.Error, f"lcel: {error}")
            self._server.window_show_message(message)
            return
        for notice in report.notices:
            self._server.window_log_message(types.LogMessageParams(types.MessageType.Info, notice))

        found = self._diagnostics(report)
        # A file that had findings gets an empty list, or the editor would go on showing them.
        for file in sorted(asking | self._marked[root] | found.keys()):
            uri = self._uris.get(file) or file.as_uri()
            told = types.PublishDiagnosticsParams(uri, found.get(file, []))
            self._server.text_document_publish_diagnostics(told)
        self._marked[root] = set(found)

    def _report(self, root: Path) -> Report:
        project.forget()
        paths = files.within(root) if root.is_dir() else [root]
        scripts = sorted(path for path in paths if path.suffix == ".py")
        return project.check(scripts, self._python, self._caches)

    def _diagnostics(self, report: Report) -> dict[Path, list[types.Diagnostic]]:
        found = defaultdict(list)

        def add(
            spot: Spot, text: str, severity: types.DiagnosticSeverity, rule: str | None
        ) -> None:
            span = self._range(spot, report.sources[spot.file].written.split("\n"))
            diagnostic = types.Diagnostic(span, text, severity, code=rule, source="lcel")
            found[spot.file].append(diagnostic)

        for spot, finding in report.findings:
            add(spot, finding.message, SEVERITIES[finding.severity], finding.rule)
        for spot, slip in report.slips:
            add(spot, slip, types.DiagnosticSeverity.Warning, None)
        for spot, reason in report.unchecked:
            add(spot, f"Not checked: {reason}", types.DiagnosticSeverity.Information, None)
        return found

    def _range(self, spot: Spot, lines: list[str]) -> types.Range:
        """The protocol counts from 0, and in the units that the editor chose: mostly UTF-16's."""
        units = self._server.workspace.position_codec.client_num_units

        def position(line: int, column: int) -> types.Position:
            if not line:
                return types.Position(0, 0)
            return types.Position(line - 1, units(lines[line - 1][: column - 1]))

        return types.Range(
            position(spot.line, spot.column), position(spot.end_line, spot.end_column)
        )
