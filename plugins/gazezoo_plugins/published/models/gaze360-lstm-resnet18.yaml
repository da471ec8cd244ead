source: github.com/erkil1452/gaze360
training_data: Gaze360
crop: head
licence: Gaze360 terms; research only, no commercial use
