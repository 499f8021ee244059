"""`eqseek evaluate`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from eqseek.cli import options
from eqseek.cli.bars import progress_bar
from eqseek.cli.options import option
from eqseek.cli.streams import compiling_as_note, printable

_MODELS = typer.Argument(
    metavar="[MODEL]...",
    help="compact, leaves, gpt2, a folder, or base:gpt2 for one that is not fine-tuned. "
    "Default: compact, or leaves for a corpus of those.",
    show_default=False,
)
_CORPUS = option("FOLDER", "Its test split gives the prompts. Default: corpus.")
_PROMPTS = option("N", "Test prompts, the same for every model. Default: 1,000.")
_UNSEEN = option("N", "Prompts with a variable that the corpus lacks. Default: 200.")
_MASK = typer.Option("--mask", help="Sample under the grammar mask.")
_SAMPLES = option("N", "Of PPO, on each of the Nguyen problems. Default: 0, which leaves them out.")
_SEED = option("N", "Default: 0.")


def evaluate(
    models: Annotated[list[str] | None, _MODELS] = None,
    corpus: Annotated[Path, _CORPUS] = Path("corpus"),
    prompts: Annotated[int, _PROMPTS] = 1000,
    unseen: Annotated[int, _UNSEEN] = 200,
    mask: Annotated[bool, _MASK] = False,
    samples: Annotated[int, _SAMPLES] = 0,
    seed: Annotated[int, _SEED] = 0,
    as_json: Annotated[bool, options.JSON] = False,
) -> None:
    """Compare language models: validity, keeping to the prompt, diversity, and R² after PPO."""
    import msgspec

    from eqseek.neural.gpt2.evaluation import Examination

    examination, reports = Examination(corpus, prompts, unseen, mask, samples, seed), {}
    for name in models or [examination.usual_model]:
        with compiling_as_note(), progress_bar(printable(name)) as show:
            reports[name] = examination.report(name, show)
        if not as_json:
            print(*map(printable, _lines(name, reports[name], mask)), sep="\n", flush=True)
    if as_json:
        print(msgspec.json.encode(reports).decode())


def _lines(name: str, report: dict[str, Any], mask: bool) -> Iterator[str]:
    yield f"{name} ({report['notation']}, mask {'on' if mask else 'off'})"
    for part, title in (("test", "test prompts"), ("unseen", "with an unseen variable")):
        if seen := report.get(part):
            yield (
                f"  {seen['prompts']:,} {title}: {seen['parsed']:.1%} parse, "
                f"{seen['kept']:.1%} keep to the prompt"
            )
            yield (
                f"    of those: {seen['distinct']:.1%} distinct, {seen['forms']:.1%} distinct in "
                f"form, {seen['size']:.1f} nodes, {seen['uses_last']:.1%} use the last variable"
            )
            yield from (f"    expr: {text[:80]}" for text in seen["examples"])
    for trial in report["problems"]:
        formula = trial["formula"]
        yield f"  {trial['problem']:<10} R² {trial['r2']:9.6f}  size {trial['size']:>2}  {formula}"
    yield ""
