"""Figure 7: FCN and CNN autoencoders trained for 50 to 200 epochs, beside the Transformer at 50.

All are trained here from the `paper` recipe with only the body changed, so they share one rate.
"""

import dataclasses

from matplotlib.figure import Figure

from ..lab import Result
from ..lab.plots import draw_line, snr_axis, style
from ..training import load_recipe, modem_for, train
from .study import Study

_BASELINES = {"dense": "FCN-AE", "conv": "CNN-AE"}
_SNRS_DB = (-10, -5, 0, 5, 10)
_QUICK_STEPS_AN_EPOCH = 10
_QUICK_EPOCHS_MERGED = 25


def figure_7(study: Study) -> tuple[Figure, list[Result]]:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    x_of, x_label = snr_axis(per_bit=False)
    transformer = _train_and_measure(study, "transformer", 50)
    results = list(transformer)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (body, label) in zip(panels, _BASELINES.items(), strict=True):
        for index, epochs in enumerate((50, 200) if study.quick else (50, 100, 150, 200)):
            curve = _train_and_measure(study, body, epochs)
            draw_line(axes, curve, x_of, f"{label}, {epochs} epochs", style(index))
            results += curve
        draw_line(axes, transformer, x_of, "T-AE (env), 50 epochs", {**style(4), "color": "k"})
        axes.set_xlabel(x_label)
        axes.label_outer()
        axes.legend(fontsize="small")
    figure.suptitle(f"Figure 7: rate 1/32, {results[0]['steps_per_epoch']} batches an epoch")
    return figure, results


def _train_and_measure(study: Study, body: str, epochs: int) -> list[Result]:
    recipe = load_recipe("paper")
    steps = _QUICK_STEPS_AN_EPOCH if study.quick else recipe.steps_per_epoch
    # The trainer restocks its fades every epoch, which would dwarf a quick epoch's own work.
    merged = _QUICK_EPOCHS_MERGED if study.quick else 1
    model = train(
        recipe,
        progress=study.progress,
        architecture=dataclasses.replace(
            recipe.architecture, body=body, environment=body == "transformer"
        ),
        epochs=epochs // merged,
        steps_per_epoch=steps * merged,
        policy=None,
        seed=study.seed,
    )
    # The model lives only in this process.
    curve = dataclasses.replace(study, workers=1).sweep([modem_for(model, study.engine)], _SNRS_DB)
    return [{**each, "modem": body, "epochs": epochs, "steps_per_epoch": steps} for each in curve]
