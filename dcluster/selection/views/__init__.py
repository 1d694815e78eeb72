"""The kind of the data, and the views of it that candidates are fitted on."""
