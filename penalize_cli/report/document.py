"""A report as a list of blocks, which the screen and the page each show in their own way. All text is plain."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from penalize_cli.report.content import Chart, Record
from penalize_cli.report.outcome import Outcome

Tone = Literal["plain", "good", "doubtful", "bad"]


class Fact(NamedTuple):
    name: str
    text: str
    tone: Tone = "plain"
    code: str = ""  # of a warning or a note


class Facts(NamedTuple):
    rows: Sequence[Fact]


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    left: Collection[int] = (0,)  # the columns that are not aligned right
    mark: int = -1  # the row that stands out
    caption: str = ""


class Charts(NamedTuple):
    """The page draws them all; the screen sketches the first `sketched`."""

    charts: Sequence[Chart]
    sketched: int = 1


class Section(NamedTuple):
    """One run of a batch. Only the page has room for it."""

    title: str
    blocks: Sequence["Block"]


Block = Facts | Table | Charts | Section
Layout = Callable[[Iterable[Outcome], bool], Iterable[Block]]  # the runs, and whether to show every row


def verdict_facts(record: Record) -> Iterator[Fact]:
    yield Fact("Verdict", record["verdict"], "good" if record["verdict"] == "ok" else "doubtful")
    yield from (Fact("Failed", failure, "bad") for failure in record.get("failures", ()))
    for name, key in (("Warning", "warnings"), ("Note", "notes")):
        tone: Tone = "doubtful" if key == "warnings" else "plain"
        for code in dict.fromkeys(item["code"] for item in record[key]):
            yield Fact(name, " ".join(item["message"] for item in record[key] if item["code"] == code), tone, code)
