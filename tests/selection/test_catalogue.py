import subprocess
import sys
from importlib import import_module

from penalize_cli.selection.catalogue import FILES


def test_the_catalogue_names_every_family_of_its_files():
    assert {file: list(import_module(f"penalize_cli.{file}").FAMILIES) for file in FILES} == FILES


def test_a_run_loads_no_other_family():
    code = (
        "import sys, penalize_cli as p; p.slope(range(30), [i % 7 for i in range(30)], shape='D'); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "penalize_cli.regression.families.curves" in loaded
    assert not {"penalize_cli.density.mixture", "penalize_cli.regression.families.additive"} & {*loaded}
