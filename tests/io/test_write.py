import numpy as np

from penalize_cli.data.columns import Column
from penalize_cli.io import write


def test_a_group_pays_only_for_its_own_labels(tmp_path, monkeypatch):
    seen, defused = [], write.defused
    monkeypatch.setattr(write, "defused", lambda text: seen.append(text) or defused(text))
    column = Column("at", np.array([7, np.nan, 2, 7]), "text", [f"={i}" for i in range(1000)])
    write.write_columns(path := tmp_path / "out.csv", [[column]])
    assert path.read_text().split() == ['"at"', '"\'=7"', '""', '"\'=2"', '"\'=7"']
    assert len(seen) < 10
