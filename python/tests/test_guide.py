import re
from pathlib import Path


def test_the_guides_cells_run_and_find_the_reciprocal(tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in re.findall(r"```python\n(.*?)```", guide, re.DOTALL):
        exec(cell, names)
    assert names["model"].lambda_.rounded == -1
    assert names["advice"].formula.startswith("1/km_per_litre")
