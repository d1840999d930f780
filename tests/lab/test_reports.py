import csv
import json

import numpy as np
import pytest
from gnuradio.uavfso.cli import main
from gnuradio.uavfso.lab import ber_sweep, pictures, save_results
from gnuradio.uavfso.lab.plots import sweep_figure
from PIL import Image


def ber_command(capsys, arguments, *more):
    code = main(["ber", "--seed", "1", "--max-bits", "1e5", *arguments.split(), *map(str, more)])
    return code, *capsys.readouterr()


def test_the_command_prints_strict_json_with_every_setting(capsys):
    code, out, _ = ber_command(capsys, "--modem ook --fading iid --csi --snr -10:0:10,inf --json")
    points = json.loads(out, parse_constant=pytest.fail)
    assert code == 0 and [point["snr_db"] for point in points] == [-10, 0, "inf"]
    (same,) = ber_sweep("ook", 0, fading="iid", csi=True, seed=1, max_bits=1e5)
    assert points[1]["errors"] == same["errors"] and points[1].keys() == same.keys()
    assert {"modem", "rate", "bits", "ber", "ci_low", "ci_high", "model_sha256"} < same.keys()


def test_the_command_writes_each_format_and_leaves_nothing_else(capsys, tmp_path):
    paths = [tmp_path / f"ber.{suffix}" for suffix in ("csv", "json", "pdf", "png")]
    outputs = [f"--out={path}" for path in paths]
    code, table, _ = ber_command(capsys, "--modem ook,ldpc --fading iid --snr 10,40", *outputs)
    assert code == 0 and sorted(tmp_path.iterdir()) == paths
    assert "<" in table.splitlines()[-1]
    rows = list(csv.DictReader(paths[0].open()))
    assert [float(row["ber"]) for row in rows] == [
        p["ber"] for p in json.loads(paths[1].read_text())
    ]
    assert paths[2].read_bytes().startswith(b"%PDF") and Image.open(paths[3]).width > 1000


def test_the_command_flies_a_mission(capsys, tmp_path):
    plot = tmp_path / "mission.png"
    code, table, _ = ber_command(capsys, "--modem ook --mission fog --mission-steps 3 --out", plot)
    assert code == 0 and "availability" in table and len(table.splitlines()) == 5 and plot.exists()


@pytest.mark.parametrize("arguments", ["--modem nope", "--modem ook --out ber.txt"])
def test_a_mistake_is_one_line(capsys, arguments):
    code, out, error = ber_command(capsys, arguments)
    assert (code, out, len(error.splitlines())) == (2, "", 1)


def test_the_command_does_not_overwrite_its_mission(capsys, tmp_path):
    mission = tmp_path / "mission.csv"
    mission.write_text(text := "time_s,distance_m\n0,1000\n1,2000\n")
    code, _, _ = ber_command(capsys, "--modem ook --mission", mission, "--out", mission)
    assert code == 2 and mission.read_text() == text


def test_a_modems_name_stays_text(tmp_path):
    results = [{**ber_sweep("ook", 5, seed=1)[0], "modem": r"=1+$\bad$"}]
    save_results(results, tmp_path / "ber.csv")
    save_results(results, tmp_path / "ber.svg")
    assert next(csv.DictReader((tmp_path / "ber.csv").open()))["modem"] == r"'=1+$\bad$"


def test_a_plot_follows_what_was_swept_and_marks_upper_bounds():
    distances = {"distance_m": [1000, 4000]}
    results = ber_sweep("viterbi", vary=distances, fading="none", seed=1, max_bits=1e4)
    (axes,) = sweep_figure(results).axes
    assert axes.get_xlabel() == "Distance (m)" and results[0]["errors"] == 0
    bounds = next(line for line in axes.lines if line.get_marker() == "v")
    assert bounds.get_xydata()[0].tolist() == [1000, results[0]["ci_high"]]


def test_transparency_is_laid_on_white(tmp_path):
    Image.fromarray(np.array([[[9, 9, 9, 0], [1, 2, 3, 255]]], np.uint8)).save(tmp_path / "a.png")
    assert pictures.load_picture(tmp_path / "a.png").tolist() == [[[255, 255, 255], [1, 2, 3]]]


def test_sixteen_bit_grey_is_scaled(tmp_path):
    Image.fromarray(np.array([[0, 0x8000]], np.uint16)).save(tmp_path / "grey.png")
    assert pictures.load_picture(tmp_path / "grey.png").tolist() == [[[0] * 3, [128] * 3]]


def test_psnr_of_a_known_error():
    picture = pictures.test_picture(32)
    assert pictures.psnr(picture, picture) == np.inf
    assert pictures.psnr(picture, picture ^ 16) == pytest.approx(20 * np.log10(255 / 16))
