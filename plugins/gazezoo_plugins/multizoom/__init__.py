"""Ashesh, Chen and Lin, "360-Degree Gaze Estimation in the Wild Using Multiple Zoom Scales", BMVC 2021."""
