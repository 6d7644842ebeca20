"""Call a function that may never return."""

import contextvars
import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


class Overdue(TimeoutError):
    """The function did not return in time."""


def call_within(seconds: float | None, function: Callable[[], Any]) -> Any:
    """The function's result, or `Overdue`. With `seconds=None` it is a plain call.

    The function runs in a daemon thread. At the deadline Python code in it is ended. Compiled code
    cannot be: it runs on in the background until it returns or the process exits.
    """
    if seconds is None:
        return function()
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    thread.start()
    try:
        thread.join(min(seconds, threading.TIMEOUT_MAX))
    finally:  # Ctrl-C ends the function too
        overdue = not outcome.done()
        if overdue:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
            )
    if overdue:
        raise Overdue(f"no answer within timeout={seconds:g} seconds")
    return outcome.result()
