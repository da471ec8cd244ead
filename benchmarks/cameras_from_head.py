"""How often a pretrained model's head feature, from one eye, tells which camera took the picture.

    python benchmarks/cameras_from_head.py MODEL labels.csv [SPLIT]

A linear classifier is fitted on the training people and scored on SPLIT, `test` by default.
"""

import sys
from pathlib import Path

import torch
from torch import nn

import gazezoo
from gazezoo.config.specs import DataSpec, Part
from gazezoo.data.source import Source
from gazezoo.evaluation.context import Context
from gazezoo.models.assembly import for_evaluator
from gazezoo.runtime.device import Runtime

gazezoo.tune_process()
runtime = Runtime.alone()
probe = gazezoo.create_part(gazezoo.Evaluator, "probe", features=["head"])
task = runtime.place(for_evaluator(gazezoo.load_model(sys.argv[1]).task, probe))
context = Context(Source(DataSpec(dataset=Part(name="table"), path=Path(sys.argv[2]))), runtime, "", "test")
((start, stop),) = task.head.keep


def read(split: str) -> tuple[torch.Tensor, torch.Tensor]:
    feed = context.feed(task, split)
    cameras = torch.tensor(feed.samples.groups("camera")[feed.rows])
    return context.features(task, feed, feed.rows)[:, 0, start:stop].cpu(), cameras


(x, y), (tested, truth) = read("train"), read(split := sys.argv[3] if sys.argv[3:] else "test")
torch.manual_seed(0)
classifier, mean, deviation = nn.Linear(stop - start, int(y.max()) + 1), x.mean(0), x.std(0)
optimizer = torch.optim.Adam(classifier.parameters(), 0.05)
for _ in range(300):
    optimizer.zero_grad()
    nn.functional.cross_entropy(classifier((x - mean) / deviation), y).backward()
    optimizer.step()
right = classifier((tested - mean) / deviation).argmax(1) == truth
print(f"{right.float().mean():.1%} of {len(truth):,} {split} images, among {int(y.max()) + 1} cameras")
