"""The errors that bad input causes."""


class FiddleheadError(Exception):
    """The base of every error that bad input causes."""


class DatasetError(FiddleheadError):
    """Labels are missing, broken or unusable."""


class ImageError(FiddleheadError):
    """An image cannot be read."""


class ModelError(FiddleheadError):
    """A model file is unreadable, damaged or from a newer release."""


class SettingError(FiddleheadError):
    """A setting or an option is unknown, out of range, or contradicts another."""
