source: huggingface.co/hysts/ptgaze-eth-xgaze-resnet18
training_data: ETH-XGaze
crop: normalized-face
licence: CC BY-NC-SA 4.0 with ETH-XGaze's further conditions; no commercial use
repo: hysts/ptgaze-eth-xgaze-resnet18
file: model.safetensors
method: linear
