import numpy as np
import pytest
import torch
from gnuradio.uavfso.cli import main
from gnuradio.uavfso.modems import Knowledge, load_modem
from gnuradio.uavfso.modems.learned.architecture import Architecture
from gnuradio.uavfso.modems.learned.controller import Controller
from gnuradio.uavfso.modems.learned.policy import Coverage, Policy
from gnuradio.uavfso.physics.scenario import load_scenario
from gnuradio.uavfso.training import load_recipe, modem_for, train
from gnuradio.uavfso.training.autoencoder import Trainer
from gnuradio.uavfso.training.dqn import train_dqn
from gnuradio.uavfso.training.muon import Muon

PAPER = load_scenario("paper")
RATE_THIRD = """
epochs = 3
steps_per_epoch = 15
blocks_per_link = 4
learning_rate = 1e-2
[architecture]
polynomials = [0o13, 0o15, 0o17]
block_bits = 32
chips_per_token = 12
tokens = 8
width = 8
heads = 2
feedforward = 8
encoder_layers = 1
decoder_layers = 1
gains = true
[[links]]
snr_db = [4, 16]
[[links]]
fading = ["none"]
count = 1
front_end = { bandwidth_hz = 6e5 }
[policy]
snr_db = [10, 30]
snr_step_db = 20
links = 4
link_bits = 64
episodes = 1
guard_bits = 256
"""


@pytest.fixture
def recipe(tmp_path):
    path = tmp_path / "third.toml"
    path.write_text(RATE_THIRD)
    return path


def same_weights(a, b):
    return all(map(torch.equal, a.network.parameters(), b.network.parameters()))


def test_the_command_trains_both_stages_and_compares_with_simple_codes(recipe, tmp_path, capsys):
    out = tmp_path / "third.safetensors"
    assert main(["train", str(recipe), "--out", str(out), "--device", "cpu"]) == 0
    printed = capsys.readouterr().out
    assert "hamming" in printed and "no better than repetition" not in printed
    assert {path.name for path in tmp_path.iterdir()} == {"third.toml", out.name, "third-ber.png"}
    assert load_modem(out).rate == pytest.approx(1 / 3)
    assert Controller(out).choose(None, 0) == ((0,), (0,))


def test_the_command_notices_a_model_that_is_no_code(tmp_path, capsys):
    assert main(["train", "fcn", "--epochs", "0", "--out", str(tmp_path / "raw")]) == 0
    assert "no better than repetition" in capsys.readouterr().out


@pytest.mark.parametrize("optimiser", ["adamw", "muon"])
def test_an_interrupted_run_resumes_to_the_same_weights(recipe, tmp_path, monkeypatch, optimiser):
    out, save = tmp_path / "model", Trainer._save

    def save_and_stop(trainer, checkpoint):
        save(trainer, checkpoint)
        raise KeyboardInterrupt

    options = {"policy": None, "device": "cpu", "optimiser": optimiser}
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            train(recipe, out, **options)
    with pytest.raises(ValueError, match="another recipe"):
        train(recipe, out, seed=5, **options)
    resumed, straight = train(recipe, out, **options), train(recipe, **options)
    assert same_weights(resumed, straight)
    assert not same_weights(straight, train(recipe, seed=5, **options))


def test_training_starts_from_an_existing_model():
    copied = train("default", start="default", epochs=0, policy=None)
    assert same_weights(copied, load_modem("default"))
    with pytest.raises(ValueError, match="architecture"):
        train("default", start="csi")


def test_a_model_keeps_its_name_on_the_air_until_its_weights_change(tmp_path):
    first, second, third = (tmp_path / name for name in "abc")
    train("fcn", first, start="fcn", epochs=0)
    train("fcn", second, start=str(first), epochs=0)
    train("fcn", third, start=str(second), epochs=1, steps_per_epoch=1)
    assert load_modem(second).weights_digest == load_modem("fcn").digest
    assert load_modem(third).weights_digest == load_modem(third).digest


def test_a_random_start_learns_to_carry_bits():
    modem = modem_for(train("fcn", epochs=1, steps_per_epoch=100, blocks_per_link=1))
    bits = np.random.default_rng(0).integers(0, 2, (20, 128), np.uint8)
    knowledge = Knowledge(PAPER, PAPER.nominal, 0.0)
    assert ((modem.decode(modem.encode(bits, knowledge), knowledge) > 0) == bits).mean() > 0.99


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="this torch has no Muon")
@pytest.mark.parametrize("shape", [(8, 24), (24, 8), (16, 16)])
def test_muon_agrees_with_torchs(shape):
    start, *gradients = torch.randn(6, *shape, generator=torch.Generator().manual_seed(0))
    ours, theirs = start.clone(), start.clone()
    stock = torch.optim.Muon([theirs], 0.1, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for matrix, optimiser in ((ours, Muon([ours], 0.1, 0.1)), (theirs, stock)):
        for matrix.grad in gradients:
            optimiser.step()
    # torch's iterations are in bfloat16.
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()


def test_the_dqn_finds_the_best_action_of_a_known_problem():
    torch.manual_seed(0)
    coverage = Coverage((0,) * 5, (1,) * 5, (0, 20), (1,), ("None",), 0)
    policy = Policy(Architecture(encoder_layers=0, decoder_layers=1), coverage)
    states = torch.cat([torch.rand(200, 5), 20 * torch.rand(200, 1)], 1)
    rewards = torch.stack([(states[:, 5] - 10) / 5, torch.zeros(200)], 1)
    train_dqn(policy, states, rewards, episodes=4, seed=0, progress=False)
    assert (policy(states).argmax(1) == rewards.argmax(1)).float().mean() > 0.9


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("epoks = 3", "epoks"),
        ("epochs = -1", "epochs"),
        ("epochs = ", "recipe"),
        ("optimiser = 'sgd'", "optimiser"),
        ("[policy]\nguard_ber = -1", "guard_ber"),
        ("links = 3", "links"),
        ("[[links]]\nsnr_db = [20, 10]", "snr_db"),
        ("[[links]]\nfading = 'iid'", "fading"),
        ("[[links]]\nscenario = 3", "scenario"),
        ("[[links]]\nfront_end = { bandwith_hz = 1 }", "bandwith_hz"),
        ("blocks_per_link = 4096\n[[links]]\ncount = 1000", "at most"),
        ("[architecture]\nbinary = true", "polynomials"),
        ("[architecture]\nwidth = 30", "multiple of heads"),
        ("[architecture]\nbody = 'dense'\n[policy]", "Transformer"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        load_recipe(tmp_path / "bad.toml")
