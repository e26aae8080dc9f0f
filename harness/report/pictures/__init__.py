"""The picture of an incident: sensors against what was expected, with the score.

Pictures hold readings. They are for the user's own disk and screen, never for MLflow.
"""
