"""Reads what a program needs from the error of a call to Berth."""
from collections.abc import Iterator

from berth.v1.errors_pb2 import ErrorInfo, ErrorStatus
from berth.v1.shared_pb2 import Problem, Problems

__all__ = ["error_info", "problems", "reason"]


def reason(error: BaseException) -> str:
    """Returns the reason, such as "INTENT_UNSATISFIABLE", or "" if the error is not Berth's."""
    return error_info(error).reason


def error_info(error: BaseException) -> ErrorInfo:
    """Returns the reason with its metadata. It is empty if the error is not Berth's."""
    return ErrorInfo.FromString(next(_details(error, "google.rpc.ErrorInfo"), b""))


def problems(error: BaseException) -> list[Problem]:
    """Returns the faults in a document, each with its file, line and column."""
    return list(Problems.FromString(next(_details(error, "berth.v1.Problems"), b"")).problems)


def _details(error: BaseException, type_name: str) -> Iterator[bytes]:
    # The errors of grpc and grpc.aio both have this method, but share no class that declares it.
    trailers = getattr(error, "trailing_metadata", tuple)() or ()
    for key, value in trailers:
        if key == "grpc-status-details-bin":
            for detail in ErrorStatus.FromString(value).details:
                if detail.TypeName() == type_name:
                    yield detail.value
