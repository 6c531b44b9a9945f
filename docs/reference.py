"""Write reference.md from the code: `python docs/reference.py`."""

import re
import tomllib
from pathlib import Path
from string import Formatter

import typer

from penalize_cli.commands.app import SUBCOMMANDS, app
from penalize_cli.commands.flags import as_flags
from penalize_cli.oracle.scenarios import NAMES
from penalize_cli.report.wording import SENTENCES
from penalize_cli.selection.catalogue import FAMILIES

HERE = Path(__file__).parent
RECORDS = {"all": "Every record", "regression": "A regression", "bandwidths": "`pco` and `lepski`"}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def flags():
    """A flag that means the same to several commands is listed once."""
    panels = {}
    for name in SUBCOMMANDS:
        for option in typer.main.get_command(app).get_command(None, name).params:
            if option.opts[0].startswith("--"):
                spelling = f"`{', '.join(option.opts + option.secondary_opts)} {option.metavar or ''}".strip() + "`"
                has_default = option.default not in (None, (), "") and not isinstance(option.default, bool)
                text = option.help + (f" Default: {option.default}." if has_default else "")
                panel = panels.setdefault(option.rich_help_panel or "Methods", {})
                panel.setdefault((spelling, text), []).append(name)
    for title, panel in panels.items():
        yield f"### {title}"
        yield table(["Flag", "Meaning", "Commands"], [(*flag, ", ".join(names)) for flag, names in panel.items()])


def families():
    rows = [(f"`{name}`", family.kind, f"{family.cap:,}", f"{family.limit:,}") for name, family in FAMILIES.items()]
    return table(["`--family`", "Of", "Grows by itself to", "Largest `--max-dim`"], rows)


def example_of(template):
    """A sentence with the name of each value in its place, and the first wording wherever there are two."""
    parts = []
    for text, name, spec, _ in Formatter().parse(as_flags(template)):
        parts.append(text)
        if name:
            parts.append(spec[1:].split("|")[0] if spec.startswith("?") else f"*{name.replace('_', ' ')}*")
    return re.sub(r"(--[a-z-]+)", r"`\1`", "".join(parts))


def codes():
    sentences = {}
    for name, template in sorted(SENTENCES.items()):
        sentences.setdefault(name.partition(".")[0], []).append(example_of(template))
    return table(["Code", "What it says"], [(f"`{code}`", "<br>".join(said)) for code, said in sentences.items()])


def fields():
    for record, meanings in tomllib.loads((HERE / "fields.toml").read_text("utf-8")).items():
        yield "### " + RECORDS.get(record, f"`{record}`")
        yield table(["Field", "Meaning"], [(f"`{path}`", meaning) for path, meaning in meanings.items()])


def reference():
    parts = [
        "# Reference",
        "`python docs/reference.py` writes this page from the code. The [model file](model-file.md) has its own.",
        "## Flags",
        "In Python a flag is a keyword: `--max-dim` is `max_dim`, `--lambda` is `constant`, and `--rule` is `rules`.",
        *flags(),
        "## Families",
        "Sizes are in the family's own unit: coefficients, bins, predictors, leaves, rounds, segments or components.",
        families(),
        "## Scenarios of `oracle-check`",
        ", ".join(f"`{name}`" for name in NAMES) + ".",
        "## Codes",
        "A warning makes the verdict doubtful. A note tells of something that was met and dealt with.",
        codes(),
        "## Fields",
        "`--format json` prints one record a line, in strict JSON: `null`, never `NaN`.",
        *fields(),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    (HERE / "reference.md").write_text(reference(), "utf-8")
