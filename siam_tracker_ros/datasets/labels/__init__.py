"""Reads label and result files: delimited text, MOT, VOT and CVAT."""
