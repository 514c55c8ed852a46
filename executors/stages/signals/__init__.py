"""The signals behind a score. Each gives features named after the fields of `Weights`."""
