"""Other people's SVMs: LIBSVM's files, scikit-learn's estimators, and programs that speak JSON."""

from .command import Command, CommandError
from .data_file import Rows, read_libsvm
from .model_file import LibsvmModel, read_model, write_model
from .protocol import answer_from_json, case_to_json, problem_from_json, problem_to_json
from .scikit import from_sklearn

__all__ = [
    "Command",
    "CommandError",
    "LibsvmModel",
    "Rows",
    "answer_from_json",
    "case_to_json",
    "from_sklearn",
    "problem_from_json",
    "problem_to_json",
    "read_libsvm",
    "read_model",
    "write_model",
]
