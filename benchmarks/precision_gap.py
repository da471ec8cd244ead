"""How far one model's predictions move between bfloat16 and float32.

python benchmarks/precision_gap.py MODEL labels.csv
"""

import sys
from pathlib import Path

import torch

import gazezoo
from gazezoo.config.specs import DataSpec, Part, RuntimeSpec
from gazezoo.data.feed import SplitFeed
from gazezoo.data.source import Source
from gazezoo.geometry import angular_error_deg
from gazezoo.runtime.device import Runtime

gazezoo.tune_process()
source = Source(DataSpec(dataset=Part(name="table"), path=Path(sys.argv[2])))
model = gazezoo.load_model(sys.argv[1])
answers = {}
for precision in ("bf16", "fp32"):
    runtime = Runtime.alone(RuntimeSpec(precision=precision))
    network = runtime.place(model.network)
    feed = SplitFeed(source, network.task, "test", runtime)
    with runtime.running(network):
        answers[f"eval, {precision}"] = torch.cat([network(batch).direction.cpu() for batch in feed])
files = map(source.dataset.file, source.samples.images[feed.rows])
predictor = gazezoo.Predictor(model, cropped=True, precision="bf16")
answers["predict, bf16"] = torch.tensor([found.gaze for (found,) in predictor.batch(files)])
exact = answers.pop("eval, fp32")
for name, directions in answers.items():
    gaps = angular_error_deg(directions, exact)
    print(f"{name}: {gaps.mean():.3f}° from float32 on average, {gaps.max():.2f}° at most, over {len(gaps):,} images")
