"""Files in and out: a reader for each format, and the export of a whole tenant."""
