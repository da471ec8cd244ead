"""Sets a model beside a predictor that is told the true head direction, on the synthetic test people's Front 180.

python benchmarks/eyes_matter.py MODEL
"""

import sys

import torch

import gazezoo
from gazezoo.config.specs import DataSpec, Part
from gazezoo.data.source import Source
from gazezoo.geometry import angular_error_deg, to_angles
from gazezoo.reports.metrics import SUBSETS

gazezoo.tune_process()
samples = Source(DataSpec(dataset=Part(name="synthetic"))).fold()
tested = samples.main & samples.having("split", "test")
gaze, head = torch.tensor(samples.gaze[tested]), torch.tensor(samples.head_direction[tested])
front = SUBSETS["front180"].holds(to_angles(gaze).yaw_deg.numpy())
row = next(row for row in gazezoo.evaluate(sys.argv[1]).rows if row.subset == "front180")
print(f"Synthetic data, Front 180, {row.samples:,} samples")
print(f"true head direction: {angular_error_deg(gaze, head)[front].mean():.2f}°")
print(f"{row.backbone} {row.method}: {row.error_deg:.2f}°")
