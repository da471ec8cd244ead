"""How far one model's predictions move between the default precision and float32.

python benchmarks/precision_gap.py MODEL labels.csv
"""

import sys
from pathlib import Path

import torch

import gazezoo
from gazezoo.config.specs import Part
from gazezoo.config.specs import DataSpec
from gazezoo.data.source import Source
from gazezoo.geometry import angular_error_deg
from gazezoo.runtime.device import Runtime
from gazezoo.config.specs import RuntimeSpec
from gazezoo.scoring import Features

source, model = Source(DataSpec(dataset=Part(name="table"), path=Path(sys.argv[2]))), gazezoo.load_model(sys.argv[1])
answers = {}
for runtime in (Runtime.alone(), Runtime.alone(RuntimeSpec(precision="fp32"))):
    task = runtime.place(model.task)
    feed = gazezoo.Feed(source, task, "test", runtime)
    answers[f"eval, {runtime.precision}"] = (
        task.head.decode(task.head(Features().of(task, feed, feed.rows))).direction[:, 0].cpu()
    )
files = map(source.dataset.file, source.samples.images[feed.rows])
answers["predict, default"] = torch.tensor(
    [found[0].gaze for found in gazezoo.Predictor(model, cropped=True).batch(files)]
)
exact = answers.pop("eval, fp32")
for name, directions in answers.items():
    gaps = angular_error_deg(directions, exact)
    print(f"{name}: {gaps.mean():.3f}° from float32 on average, {gaps.max():.2f}° at most, over {len(gaps):,} images")
