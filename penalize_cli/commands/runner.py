"""What every command does with its files: read, run, write, report, and choose the exit status."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import chdir
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from penalize_cli.batch.runs import InBlocks, Method, Task, is_long, perform, perform_all, tasks_of
from penalize_cli.batch.workers import Workers
from penalize_cli.commands.flags import as_flags
from penalize_cli.commands.shared import Shared
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import BAD_INPUT, CHECK_FAILED, InputError, require_extra
from penalize_cli.data.progress import track
from penalize_cli.data.text import listing, plural
from penalize_cli.io import destination
from penalize_cli.io.read import open_table
from penalize_cli.io.table import Table
from penalize_cli.io.write import OUTPUT_SUFFIXES, Stack, write_columns
from penalize_cli.report.console import complain, is_unread
from penalize_cli.report.formats import Printer, printer
from penalize_cli.report.outcome import Outcome, Request

if TYPE_CHECKING:
    from penalize_cli.report.document import Layout

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
MAX_FIGURE_RUNS = 12

Loaded = tuple[Method, Data, Column | None]  # the last groups the rows
Loader = Callable[[Table], Loaded]


class Runner:
    """Checks the shared options at once, so that no work is lost to a slip in them."""

    def __init__(
        self,
        command: str,
        shared: Shared,
        other_inputs: Iterable[str] = (),
        printers: Mapping[str, Printer] | None = None,  # the command's own, by format
        layout: "Layout | None" = None,  # the command's own, for the screen and the page
    ) -> None:
        self.layout = layout
        self.shared = shared
        self.workers = shared.workers
        self.printers = printers or {}
        inputs = [*shared.files, *other_inputs]
        self.output: Path | None = None
        self.plot: Path | None = None
        self.save: Path | None = None
        if shared.output is not None:
            self.output = destination.checked("output", shared.output, OUTPUT_SUFFIXES, inputs)
        if shared.plot is not None:
            require_extra("matplotlib", "plot", "--plot")
            self.plot = destination.checked("plot", shared.plot, FIGURE_SUFFIXES, inputs)
        if shared.save is not None:
            if len(shared.files) > 1:
                raise InputError("`save` keeps the model of one FILE; run each file alone, or stack them and use `by`")
            self.save = destination.checked("save", shared.save, (".json",), inputs)
        self.effects = shared.effects and destination.checked("effects", shared.effects, OUTPUT_SUFFIXES, inputs)
        sketch = shared.format == ("html" if shared.is_batch else "table")
        figure = bool(self.plot) or (shared.format == "html" and not shared.is_batch)
        self.request = Request(
            command, as_flags, bool(self.output), sketch, figure, bool(self.save), bool(self.effects)
        )
        self.writes = bool(self.output or self.plot or self.save or self.effects)

    def open(self, path: str) -> Table:
        return open_table(path, self.shared.reading)

    def run(self, load: Loader, in_blocks: InBlocks | None = None) -> None:
        files = self.shared.files
        if not files:
            raise InputError(f"no FILE is given; name one, or - for standard input (see {self.request.command} --help)")
        tasks: Iterator[Task]
        if len(files) > 1:
            tasks = chain.from_iterable(self._tasks_or_error(path, load, in_blocks) for path in files)
            total = 0 if self.shared.roles.by else len(files)
        else:
            tasks, total = self._tasks(files[0], load, in_blocks, {})
        self._perform(tasks, total)

    def run_loaded(self, loaded: Loaded) -> None:
        """On rows that came from no table."""
        method, data, by = loaded
        self._perform(tasks_of({}, method, data, by), len(by.levels) if by else 1)

    def _perform(self, tasks: Iterator[Task], total: int) -> None:
        self._require_drawable(total)
        if self.shared.is_batch:
            self.deliver(track(perform_all(self.request, tasks, self.workers), total, "runs"))
        else:
            self.deliver([perform(self.request, next(tasks))])

    def _tasks(
        self, path: str, load: Loader, in_blocks: InBlocks | None, keys: dict[str, str]
    ) -> tuple[Iterator[Task], int]:
        """The runs on one file, and how many they are."""
        table = self.open(path)
        roles = self.shared.roles
        if in_blocks and in_blocks.suits(table):
            named = len(table.find_all([*roles.x, *roles.y])) if roles.x else len(table.names)
            if is_long(rows := table.length(), named):
                from penalize_cli.batch.long_files import LongFile

                readers = Workers() if self.shared.is_batch else self.workers  # in a batch they have other runs
                if runs := LongFile(in_blocks, self.request, readers).tasks(table, roles, rows, keys):
                    return runs
        method, data, by = load(table)
        return tasks_of(keys, method, data, by), len(by.levels) if by else 1

    def _tasks_or_error(self, path: str, load: Loader, in_blocks: InBlocks | None) -> Iterator[Task]:
        keys = {"file": path}
        try:
            return self._tasks(path, load, in_blocks, keys)[0]
        except InputError as error:
            return iter([Task(keys, outcome=Outcome.failed(str(error), self.request, keys))])

    def _require_drawable(self, runs: int) -> None:
        if self.plot and runs > MAX_FIGURE_RUNS:
            raise InputError(f"--plot draws at most {MAX_FIGURE_RUNS} runs, not {runs:,}; plot one group or file")

    def deliver(self, outcomes: Iterable[Outcome]) -> None:
        errors = list[Outcome]()
        failed = False

        def watched() -> Iterator[Outcome]:
            nonlocal failed
            for outcome in outcomes:
                if "error" in outcome.record:
                    errors.append(outcome)
                failed |= bool(outcome.record.get("failures"))
                failed |= self.shared.strict and outcome.record.get("verdict") == "doubtful"
                yield outcome
                # Once the reader has left, the other runs matter only for files and for the exit status.
                if is_unread() and not (self.writes or self.shared.strict or "failures" in outcome.record):
                    return

        # Files come first, so that a reader who closes the pipe early does not cost them.
        finished = self._write_files(watched()) if self.writes else watched()
        form = self.shared.format
        title = f"penalize {self.request.command} {listing((Path(file).name for file in self.shared.files), 3)}"
        usual = printer(form, self.shared.is_batch, self.shared.all_rows, self.layout, title)
        self.printers.get(form, usual)(finished)
        if errors:
            where = ", ".join(f'{key} "{value}"' for key, value in errors[0].keys.items())
            complain(f"{plural(len(errors), 'run')} failed. The first, {where}: {errors[0].record['error']}")
        if errors or failed:
            raise typer.Exit(BAD_INPUT if errors else CHECK_FAILED)

    def _write_files(self, runs: Iterator[Outcome]) -> list[Outcome]:
        stack = Stack(self.output) if self.output and self.shared.is_batch else None
        outcomes = [_emptied(outcome, stack) if stack else outcome for outcome in runs]
        done = [outcome for outcome in outcomes if "error" not in outcome.record]
        self._require_drawable(len(done))
        if self.output and done:
            write = stack.write if stack else partial(write_columns, blocks=done[0].blocks or [done[0].columns])
            destination.write_whole("output", self.output, write)
        if self.effects and done:
            effects = Stack(self.effects)
            for outcome in done:
                effects.add(outcome.effects)
            destination.write_whole("effects", self.effects, effects.write)
        if self.save and done:
            from penalize_cli.models.file import write_models
            from penalize_cli.models.groups import Models

            members = {tuple(run.record.get("keys", {}).values()): run.model for run in done if run.model}
            models = Models(members, tuple(done[0].record.get("keys", ())))
            destination.write_whole("save", self.save, partial(write_models, models=models))
        if self.plot and done:
            import logging

            logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it would tell of a cache that it cannot write
            with chdir(Path(__file__).parent):  # matplotlib would read the working folder's matplotlibrc
                from penalize_cli.report.figure import save_figure

            panels = [(", ".join(outcome.keys.values()), [*outcome.panels, *outcome.charts]) for outcome in done]
            destination.write_whole("plot", self.plot, partial(save_figure, runs=panels))
        return outcomes


def _emptied(outcome: Outcome, stack: Stack) -> Outcome:
    """Without its estimate, which goes on the stack."""
    for columns in outcome.blocks or filter(None, [outcome.columns]):
        stack.add(columns)
    return replace(outcome, columns=(), blocks=None)
