"""The exceptions, under the names that onnxruntime gives its own."""

__all__ = [
    "EPFail",
    "EngineError",
    "Error",
    "Fail",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "ModelLoaded",
    "NoModel",
    "NoSuchFile",
    "NotImplemented",
    "RuntimeException",
]


class Error(Exception):
    """`code` is the engine's, such as "invalid_input"."""

    code = "invalid_argument"


# ruff: noqa: N818
class Fail(Error):
    """A limit was passed, memory ran out, or a run was stopped."""


class InvalidArgument(Error):
    """An option or an input is wrong."""


class NoSuchFile(Error):
    """A file cannot be read."""


class InvalidProtobuf(Error):
    """The file is not a well-formed ONNX model."""


class NotImplemented(Error):
    """The model needs something that this release lacks."""


# Code written for onnxruntime catches these too.
InvalidGraph = NoModel = InvalidProtobuf
RuntimeException = EngineError = EPFail = ModelLoaded = Fail

_BY_CODE: dict[str, type[Error]] = {
    "invalid_argument": InvalidArgument,
    "invalid_input": InvalidArgument,
    "invalid_model": InvalidProtobuf,
    "unsupported": NotImplemented,
    "io": NoSuchFile,
}


def error_for(code: str, message: str) -> Error:
    error = _BY_CODE.get(code, Fail)(message)
    error.code = code
    return error
