"""`auto`: several cheap views of each row, put on one scale by held-out normal rows.

`consensus` has `auto`, `cycle`, `shape` and `innovation`, which judge channel by channel.
`ensemble` has `forecast` and `nearest`, in which the most alarmed view of a window sets the score.
"""
