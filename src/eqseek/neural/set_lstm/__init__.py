"""A DeepSets encoder that reads points, and an LSTM that writes their formula."""

from eqseek.extras import require

require("neural")

from eqseek.neural.set_lstm.adaptation import Adapted, self_train  # noqa: E402
from eqseek.neural.set_lstm.config import SymbolicRegressionConfig  # noqa: E402
from eqseek.neural.set_lstm.model import SymbolicRegressionModel  # noqa: E402
from eqseek.neural.set_lstm.self_training import SelfTraining  # noqa: E402
from eqseek.neural.set_lstm.tokenizer import SymbolicRegressionTokenizer  # noqa: E402

__all__ = [
    "Adapted",
    "SelfTraining",
    "SymbolicRegressionConfig",
    "SymbolicRegressionModel",
    "SymbolicRegressionTokenizer",
    "self_train",
]
