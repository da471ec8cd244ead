source: github.com/ashesh-0/MultiZoomGaze
training_data: Gaze360
crop: head
licence: Gaze360 terms; research only, no commercial use
