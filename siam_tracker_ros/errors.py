"""Errors that a user can correct. Programs print these without a traceback; any other exception is a bug."""


class UserError(ValueError):
    """Base class. The message names the cause."""


class InputError(UserError):
    """An image, box, id, stamp, source, label file or data set is invalid."""


class OutputError(UserError):
    """An output cannot be written, or writing it would destroy data."""


class SettingsError(UserError):
    """A setting or an option is unknown, has the wrong type or is out of range."""


class ModelError(UserError):
    """A model directory or checkpoint is missing, damaged or incompatible."""


class DependencyError(UserError):
    """A required library, device, display or network connection is unavailable."""
