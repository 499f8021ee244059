"""`eqseek demo`."""

from __future__ import annotations

from typing import Annotated

from eqseek.cli.options import NETWORK, option
from eqseek.cli.streams import compiling_as_note
from eqseek.errors import check_whole

_SAMPLES = option("N", "Formulas to sample for each law. Default: 256.")
_SEED = option("N", "For the points and the samples. Default: 0.")


def demo(
    model: Annotated[str | None, NETWORK] = None,
    samples: Annotated[int, _SAMPLES] = 256,
    seed: Annotated[int, _SEED] = 0,
) -> None:
    """Show the network points from a few laws, and print what it writes, with no training."""
    check_whole("the number of samples", samples, 1, 10**5)
    check_whole("the seed", seed, 0, 2**32)

    import numpy as np

    from eqseek.expression.parser import parse
    from eqseek.kernels.evaluate import evaluate
    from eqseek.neural.set_lstm import SelfTraining, SymbolicRegressionModel, self_train
    from eqseek.neural.set_lstm.demo_laws import DEMO_LAWS, DEMO_POINTS
    from eqseek.result.equations import EquationTable, format_r2

    network, chance = SymbolicRegressionModel.from_pretrained(model), np.random.default_rng(seed)
    one_look = SelfTraining(
        rounds=1, candidates=samples, random_share=0, recombined_share=0, learning_rate=0
    )
    with compiling_as_note():
        for law, columns, bounds in DEMO_LAWS:
            if columns > network.config.max_variables:
                continue
            X = chance.uniform(*bounds, (DEMO_POINTS, columns))
            y = evaluate(parse(law, ["x0", "x1"]), X)
            greedy = network.tokenizer.decode(network.generate(X, y)[0].tolist())
            best = EquationTable.of(
                self_train(X, y, one_look, model=network, seed=seed).result
            ).choose()
            print(f"{DEMO_POINTS} points from  {law}")
            print(f"  greedy form   {greedy or 'a monomial'}")
            print(f"  best sample   {best.text}   R² {format_r2(best.r2)}\n", flush=True)
