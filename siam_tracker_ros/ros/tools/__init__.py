"""The executables that feed or operate the tracker node."""
