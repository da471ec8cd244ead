source: ships with gazezoo
training_data: rendered (synthetic people only)
crop: eye
licence: rendered from ICT-FaceKit (MIT), free to use
folder: rendered-eyes
card: rendered-eyes.md
