"""Where files are: paths, URLs, patterns and downloads."""
