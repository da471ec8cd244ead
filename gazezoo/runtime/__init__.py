"""Where and how a model runs: device, precision, memory layout, CPU kernels and processes."""
