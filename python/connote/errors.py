"""What connote raises. A file that cannot be read or written raises the usual `OSError`."""


class Error(Exception):
    """The base of connote's own exceptions."""


class ModelNotFoundError(Error, LookupError):
    """The name is no built-in model, model folder or hub id."""


class DownloadError(Error, ConnectionError):
    """The model hub could not be reached, or would not give the model."""


class ModelError(Error):
    """The model is damaged, too new, or of a kind that cannot do this."""


class DeviceError(Error, RuntimeError):
    """The GPU that was asked for is absent, or failed."""


class RecipeError(Error, ValueError):
    """The recipe is missing or has a mistake."""


class DataError(Error, ValueError):
    """The columns or labels cannot be used."""


class DataWarning(UserWarning):
    """The labels can be used, but something about them looks wrong."""
