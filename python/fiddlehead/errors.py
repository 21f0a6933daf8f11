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
    """A setting or an option is unknown, out of range, or contradicts another. Each argument is one problem."""

    def __str__(self) -> str:
        heading = [f"{len(self.args)} problems:"] if len(self.args) > 1 else []
        return "\n  ".join([*heading, *self.args])


class MissingExtraError(FiddleheadError):
    """A feature needs an optional library that is not installed."""
