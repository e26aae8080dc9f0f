"""`auto`, `cycle`, `shape` and `innovation`: cheap views of each channel, which vote."""
