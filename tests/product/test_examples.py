"""grcc exits 0 even when an import is missing, so the scripts that it writes are run too."""

import re
from pathlib import Path

import pytest
from flowgraphs import command, python

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.grc"))

WINDOW = """
import runpy, sys
sys.path.insert(0, sys.argv[1])
from PyQt5 import Qt
from flowgraphs import wait_until
app = Qt.QApplication([])
graph = runpy.run_path(sys.argv[2])["sliders"]()
graph.start(), graph.show()
def after(condition):
    wait_until(lambda: app.processEvents() or condition())
after(lambda: graph.tester.counts()["bits"] > 100_000)
graph.set_distance_m(2000), graph.set_visibility_m(9000), graph.set_log_cn2(-14)
graph.set_sigma_s_cm(10), graph.set_sigma_a_mrad(2), graph.set_distance_m(-1)
after(lambda: graph.decoder.knowledge().environment.sigma_a_rad == 0.002)
print(list(graph.channel.link.environment.as_dict().values()), graph.tester.counts()["locked"])
graph.stop(), graph.wait()
"""


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    # Not every GNU Radio is built with every driver.
    usable = [example for example in EXAMPLES if has_drivers(example.read_text())]
    result = command("grc", "--compile", folder, *usable)
    assert result.returncode == 0, result.stdout + result.stderr
    assert len(list(folder.glob("*.py"))) >= len(usable)
    return folder


def has_drivers(flowgraph):
    from importlib.util import find_spec

    drivers = set(re.findall(r"id: (uhd|soapy|audio)_", flowgraph))
    return all(find_spec(f"gnuradio.{driver}") for driver in drivers)


def test_every_example_compiles(scripts):
    for script in scripts.glob("*.py"):
        assert compile(script.read_text(), script.name, "exec").co_names


def test_headless_ber_test(scripts):
    code = "import runpy, sys; sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name='__main__')"
    result = python(code, scripts / "ber_test.py", "--bits", 200_000, "--snr-db", 10)
    errors, bits = re.findall(r"errors \. (\d+)\) \(bits \. (\d+)", result.stdout)[-1]
    assert int(bits) == 200_000 and 100 < int(errors) < 10_000


def test_sliders(scripts):
    result = python(WINDOW, Path(__file__).parents[1], scripts / "sliders.py")
    assert "[2000.0, 9000.0, 1e-14, 0.1, 0.002] True" in result.stdout, result.stderr
