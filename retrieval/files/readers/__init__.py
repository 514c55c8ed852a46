"""A reader for each file format. `retrieval.files.formats` lists them."""
