"""Tell a solver that refuses an impossible problem, or declines a case, from one that merely breaks."""

import re

# What the interpreter raises at a mistake in the code. Nobody raises these to say "not separable".
SLIPS = (
    AttributeError,
    FloatingPointError,
    ImportError,
    LookupError,
    MemoryError,
    NameError,
    OSError,  # with TimeoutError
    OverflowError,
    RecursionError,
    StopIteration,
    SyntaxError,
    SystemError,
    TypeError,
    ZeroDivisionError,
)
_OTHER_NAMES = ["IndexError", "KeyError", "UnboundLocalError", "ModuleNotFoundError", "ReferenceError"]
_SLIP_LINE = re.compile(
    rf"^(Uncaught )?({'|'.join([kind.__name__ for kind in SLIPS] + _OTHER_NAMES)})\b", re.MULTILINE
)


def is_skip(error: BaseException) -> bool:
    """unittest's and pytest's skips are known by name, so that neither is imported."""
    names = {kind.__name__ for kind in type(error).__mro__}
    return bool(names & {"NotImplementedError", "SkipTest", "Skipped"})


def is_refusal(error: BaseException) -> bool:
    """An error can say so itself, in `is_refusal`."""
    if isinstance(error, SystemExit):
        return bool(error.code)
    return bool(getattr(error, "is_refusal", not isinstance(error, SLIPS)))


def is_refusing_exit(status: int, stderr: str) -> bool:
    """A shell gives 126 and up for a program that it could not start, or that a signal ended. 255 is −1."""
    return (0 < status < 126 or status == 255) and not _SLIP_LINE.search(stderr)
