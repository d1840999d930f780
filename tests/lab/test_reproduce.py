import dataclasses
import json

import pytest
from gnuradio.uavfso.cli import main
from gnuradio.uavfso.lab import ber_sweep
from gnuradio.uavfso.modems import load_modem
from gnuradio.uavfso.reproduce import curves, epochs, pictures, study, timing


@pytest.fixture
def tiny(monkeypatch):
    """The real pipeline with as little work as will go through it."""
    for module in (study, curves):
        monkeypatch.setattr(module, "SNRS_DB", (-10, 10))
    monkeypatch.setattr(epochs, "_SNRS_DB", (0,))
    monkeypatch.setattr(study.Study, "environments", 2)
    monkeypatch.setattr(timing, "STREAM_BITS", 1000)
    monkeypatch.setattr(pictures, "_SNRS_DB", (-20, 30))
    monkeypatch.setattr(pictures, "_QUICK_SIZE", 8)


def reproduce(folder, *figures):
    options = [f"--figure={figure}" for figure in figures]
    assert (
        main(["reproduce", "--quick", "--seed=1", "--workers=1", f"--out={folder}", *options]) == 0
    )
    for figure in figures:
        assert (folder / f"figure-{figure}.pdf").read_bytes().startswith(b"%PDF")
    return [json.loads((folder / f"figure-{figure}.json").read_text()) for figure in figures]


def test_the_claims_follow_from_the_saved_points(tiny, tmp_path, capsys):
    points, timed, layers = reproduce(tmp_path, "6a", "6b", "8")
    ber = {(point["modem"], point["snr_db"]): point["ber"] for point in points}
    snrs = [snr for snr in (-10, 10) if ber["paper-noenv", snr]]
    saved = 1 - sum(ber["paper", snr] / ber["paper-noenv", snr] for snr in snrs) / len(snrs)
    table = capsys.readouterr().out
    assert f"| 83.53% | {saved:.1%} |" in table and table == (tmp_path / "claims.md").read_text()
    assert all(point["seconds"] > 0 for point in timed) and len(timed) == len(study.SCHEMES)
    assert {point["active_layers"] for point in layers if point["modem"] == "paper"} == {8}


def test_pictures_improve_with_snr(tiny, tmp_path):
    (points,) = reproduce(tmp_path, "9")
    psnr = {(point["modem"], point["snr_db"]): float(point["psnr_db"]) for point in points}
    assert all(psnr[name, -20] < 12 < psnr[name, 30] for name, _ in psnr)
    assert psnr["ldpc", 30] == float("inf")


def test_figure_7_trains_every_body_at_one_rate(tiny, tmp_path, monkeypatch):
    train, batches = epochs.train, []

    def train_one_step(recipe, **changes):
        batches.append(changes["epochs"] * changes["steps_per_epoch"])
        links = (dataclasses.replace(recipe.links[0], count=1),)
        return train(recipe, **{**changes, "epochs": 1, "steps_per_epoch": 1, "links": links})

    monkeypatch.setattr(epochs, "train", train_one_step)
    (points,) = reproduce(tmp_path, "7")
    assert {point["rate"] for point in points} == {1 / 32}
    assert [point["epochs"] * point["steps_per_epoch"] for point in points] == batches


def test_a_learned_modem_records_its_hash_and_the_layers_that_ran():
    full, chosen = ber_sweep(["default", "default+dqn"], 30, fading="iid", max_bits=1e4, seed=1)
    assert full["model_sha256"] == chosen["model_sha256"] == load_modem("default", "eager").digest
    assert chosen["active_layers"] < full["active_layers"]
