"""The manual's snippets run as printed, and its links lead somewhere."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from flowgraphs import python
from gnuradio import uavfso

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The other pages' commands need the reader's own logs, devices or cluster.
SELF_CONTAINED = ["README.md", "docs/channel.md", "docs/first-flowgraph.md"]


def snippets(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.mark.parametrize("page", SELF_CONTAINED)
def test_snippets_run(page, tmp_path):
    for code in snippets(page, "python"):
        result = python(code, cwd=tmp_path)
        assert result.returncode == 0 and result.stdout, result.stderr
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for script in snippets(page, "sh"):
        result = subprocess.run(
            ["bash", "-ec", script],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
        )
        assert result.returncode == 0 and result.stdout, result.stderr


def test_the_scenario_file_shows_the_defaults():
    tables = tomllib.loads(snippets("docs/channel.md", "toml")[0])
    assert uavfso.load_scenario(tables).front_end == uavfso.load_scenario("led").front_end
    del tables["slant"], tables["front_end"]
    assert uavfso.load_scenario(tables | {"name": "paper"}) == uavfso.load_scenario("paper")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
