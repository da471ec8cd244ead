source: github.com/Ahmednull/L2CS-Net
training_data: Gaze360
crop: face
licence: Gaze360 terms; research only, no commercial use
