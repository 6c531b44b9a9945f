"""The manual's examples run, and its lists match the code."""

import re
import runpy
import tomllib
from pathlib import Path

import pytest
import typer

from penalize_cli.commands.app import SUBCOMMANDS, app
from penalize_cli.models.format import FIELDS, KINDS

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
MANUAL = "\n".join(PAGES.values())
COMMANDS = {name: typer.main.get_command(app).get_command(None, name) for name in SUBCOMMANDS}


def fenced(language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL))


EXAMPLES = re.findall(r"(?:^|\.venv/bin/)penalize (.*)", fenced("sh").replace("\\\n", ""), re.MULTILINE)
EXAMPLES += [command.epilog.removeprefix("Example: penalize ") for command in COMMANDS.values()]


@pytest.mark.parametrize("line", dict.fromkeys(EXAMPLES))
def test_a_documented_command_gives_a_result(run, line):
    if line.startswith(("predict", "score")):
        line = re.sub(r"(new_rows|test)\.csv", "sample_data/mcycle.csv", line)
        run(f"slope {line.split()[2]} --shape D --save model.json")
    ran = run(line)
    assert ran.code == 0
    assert all(said.startswith("Note: ") for said in ran.err.splitlines())
    assert {"predict": "fitted", "score": "explained", "changes": "change"}.get(line.split()[0], "selected") in (
        ran.out or Path(line.split()[-1]).read_text()
    ).lower()


def test_the_readme_shows_what_its_command_prints(run):
    printed = [line.rstrip() for line in run(EXAMPLES[0]).out.splitlines()]
    assert set(fenced("text").splitlines()) - {"…"} <= set(printed)


def test_the_python_examples_run(capsys):
    exec(fenced("python"), {})
    assert len(capsys.readouterr().out.splitlines()) == fenced("python").count("print(")


def test_the_reference_is_that_of_the_code():
    """If not, run `python docs/reference.py`."""
    assert runpy.run_path(ROOT / "docs/reference.py")["reference"]() == PAGES[ROOT / "docs/reference.md"]


@pytest.mark.parametrize(
    "line",
    [
        "slope sample_data/iris.csv --y Species --cv 3",
        "slope sample_data/mcycle.csv",
        "slope sample_data/visits.csv --family lasso --stability 3",
        "slope sample_data/iris.csv --family additive --pairs auto",
        "slope sample_data/iris.csv --family tree",
        "slope sample_data/mcycle.csv --family free-knot",
        "slope sample_data/faithful.csv --family mixture --max-dim 4",
        "pco sample_data/faithful.csv",
        "lepski sample_data/faithful.csv --x waiting --at 60",
        "changes sample_data/nile.csv --fail-on fall",
        "oracle-check --scenario sine --n 100 --reps 3",
    ],
)
def test_every_field_is_described(run, line):
    sections = tomllib.loads((ROOT / "docs/fields.toml").read_text("utf-8")).values()
    described = {path.replace("[]", "") for section in sections for path in section}
    record = run(f"{line} --format json").record
    paths = [*record, *(f"selected.{name}" for name in record["selected"])]
    assert [path for path in paths if not any(f"{known}.".startswith(f"{path}.") for known in described)] == []


def test_the_model_file_is_documented_field_by_field():
    listed = re.findall(
        r"^- \*\*`([a-z-]+)`\*\* \((.*?)\):", PAGES[ROOT / "docs/model-file.md"], re.MULTILINE | re.DOTALL
    )
    documented = {kind: set(re.findall(r"\w+", names)) for kind, names in listed}
    assert documented == {tag: set(names.split()) for tag, (_, names) in KINDS.items()}
    others = {name for names in FIELDS.values() for name in names.split()}
    assert others <= set(re.findall(r"`(\w+)[`[]", PAGES[ROOT / "docs/model-file.md"]))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", PAGES[page]):
        target = (page.parent / name).resolve() if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
