"""One reader for each layout in which evaluation data is published."""
