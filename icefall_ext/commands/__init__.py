"""The commands behind ``steps/`` and ``utils/``: each names its inputs, outputs and options.

A re-run calls dozens of these only to learn that nothing has changed. So they import numpy and
numba, and whatever needs those, only once there is work to do.
"""
