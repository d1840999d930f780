"""The architecture, and what importing costs."""

import ast
import re
import tomllib
from pathlib import Path

import pytest
import yaml
from flowgraphs import python
from gnuradio import uavfso

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "python" / "uavfso"
# A part may import only from those on earlier lines.
LAYERS = [
    {"_kernels", "_blocks", "checks", "files", "__version__"},
    {"physics"},
    {"modems", "telemetry"},
    {"link"},
    {"lab"},
    {"training"},
    {"blocks", "reproduce"},
    {"cli"},
]
RANK = {part: rank for rank, parts in enumerate(LAYERS) for part in parts}


def imported_parts(path):
    depth = len(path.relative_to(PACKAGE).parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level == depth:
            names = [node.module] if node.module else [alias.name for alias in node.names]
            yield from (name.partition(".")[0] for name in names)


def test_imports_point_one_way():
    edges = {
        (path.relative_to(PACKAGE).parts[0], part)
        for path in PACKAGE.glob("*/**/*.py")
        for part in imported_parts(path)
    }
    assert ("cli", "blocks") in edges
    assert [(a, b) for a, b in sorted(edges) if a != b and RANK[b] >= RANK[a]] == []


def test_the_channel_and_the_help_load_nothing_heavy():
    result = python(
        "import sys\nfrom gnuradio import uavfso\nfrom gnuradio.uavfso import cli\n"
        "uavfso.channel(), uavfso.ber_sink(), uavfso.ae_encoder('ook')\n"
        "for name in cli.COMMANDS: cli._parser(name).format_help()\n"
        "print({'torch', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    assert result.stdout == "set()\n", result.stderr


def test_a_missing_extension_is_not_hidden():
    code = "import sys; sys.modules['gnuradio.uavfso._kernels'] = None; from gnuradio import uavfso"
    result = python(code)
    assert result.returncode and "_kernels" in result.stderr


def test_gnuradios_own_package_is_not_shadowed():
    import gnuradio

    assert Path(gnuradio.__file__).with_name("gr").is_dir()
    assert not (PACKAGE.parent / "__init__.py").exists()


@pytest.mark.parametrize("name", [*uavfso._BLOCKS, "malaga_source"])
def test_every_block_has_a_grc_definition(name):
    definition = yaml.safe_load((ROOT / "grc" / f"uavfso_{name}.block.yml").read_text())
    assert definition["category"] == "[UAV-FSO]" and definition["documentation"]
    for callback in definition["templates"].get("callbacks", []):
        assert callable(getattr(getattr(uavfso, name), callback.partition("(")[0]))


def test_every_public_name_loads():
    assert all(callable(getattr(uavfso, name)) for name in uavfso.__all__)


def test_one_version_everywhere():
    assert (
        tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
        == uavfso.__version__
    )
    for file in ("CMakeLists.txt", "MANIFEST.yml", "conda/meta.yaml"):
        found = re.search(r"(?:uavfso VERSION|version:) (\d\S*)", (ROOT / file).read_text())
        assert found[1] == uavfso.__version__


def test_nothing_listens_on_every_interface_by_default():
    files = [*ROOT.glob("examples/*"), *ROOT.glob("grc/*"), *PACKAGE.rglob("*.py")]
    assert [
        file.name for file in files if re.search(r"tcp://(\*|0\.0\.0\.0)", file.read_text())
    ] == []
