"""The `rendered` dataset: people drawn from ICT-FaceKit's morphable head.

Lengths are in mm. The head's frame has its origin between the eyes and OpenCV's axes: a face that looks at an
upright camera has x toward the picture's right (the person's left), y down, and looks along -z.
Wherever there are two eyes, the first is the one on the picture's left, which is the person's right.
"""
