"""The nouns: axes, boxes, maps, catalog draws, surveys, fits and estimates."""
