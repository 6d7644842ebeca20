"""Get LIBSVM's source from its package, and fit with it or with one of its mutants."""

import ctypes
import subprocess
import sys
import tarfile
from pathlib import Path

import mutants
import numpy as np

from refsvm import RBF, Polynomial
from refsvm.testing import Answer

PACKAGE, VERSION = "libsvm-official", "3.37.0"


class Libsvm:
    def __init__(self, folder):
        download = ["download", "-q", "--no-deps", "--no-binary", PACKAGE, f"{PACKAGE}=={VERSION}"]
        subprocess.run([sys.executable, "-m", "pip", *download, "-d", folder], check=True)
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            for member in archive:
                if (name := Path(member.name).name) in ("svm.cpp", "svm.h"):
                    (folder / name).write_bytes(archive.extractfile(member).read())
        driver = Path(__file__).resolve().with_name("driver.cpp")
        self.mutants = mutants.build(folder / "svm.cpp", driver, folder / "libsvm.so")
        self.library = ctypes.CDLL(str(folder / "libsvm.so"))
        self.library.train.restype = ctypes.c_void_p
        self.choose(0)

    def choose(self, number):
        self.library.choose(number, self.mutants[number].line if number else 0)

    def fit(self, problem):
        """The answer, with every part that LIBSVM exposes. It takes a weight for each class."""
        kernel, X, y = problem.kernel, np.ascontiguousarray(problem.X), problem.y
        kind = 2 if isinstance(kernel, RBF) else 1 if isinstance(kernel, Polynomial) else 0
        parameters = [getattr(kernel, name, 1) for name in ("degree", "gamma", "coef0")]
        weights = problem.weights[y < 0][0], problem.weights[y > 0][0]
        settings = np.array([kind, *parameters, problem.C, *weights], float)
        alpha, b = np.zeros(len(y)), np.zeros(1)
        model = self.library.train(*X.shape, *(array.ctypes for array in (X, y, settings, alpha, b)))

        def predicted(Z):
            Z, decisions, labels = np.ascontiguousarray(Z), np.zeros(len(Z)), np.zeros(len(Z))
            self.library.predict(ctypes.c_void_p(model), *Z.shape, Z.ctypes, decisions.ctypes, labels.ctypes)
            return decisions, labels

        return Answer(
            alpha, b, decision_function=lambda Z: predicted(Z)[0], predict=lambda Z: predicted(Z)[1]
        )
