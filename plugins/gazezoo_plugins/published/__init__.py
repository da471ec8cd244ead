"""Other people's trained models: their checkpoint layouts, and where to get them."""
