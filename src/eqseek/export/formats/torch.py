"""A PyTorch module, whose parameters are the formula's constants."""

from __future__ import annotations

from eqseek.export.autodiff import ArraySource, Framework
from eqseek.export.listing import DEFAULT_NAME, Listing, remark

HAS_FLOAT32 = True
DEFAULT_CLASS = "Model"
# With the attributes that every `Module` has.
_RESERVED = r"""torch self super T_destination apply bfloat16 buffers call_super_init children
compile cpu cuda double dump_patches eval float forward half ipu modules mtia parameters to train
training type xpu zero_grad requires_grad_ share_memory to_empty extra_repr add_module state_dict
load_state_dict (get|set)_(buffer|parameter|submodule|extra_state) (named|register)_[a-z_]+"""
_TORCH = Framework(
    module="torch",
    held="{0}.detach()",
    array="torch.as_tensor({0}, dtype=torch.{1})",
    log_gamma="torch.lgamma",
    spelled={},
    reserved="|".join(_RESERVED.split()),
)


def write(listing: Listing) -> str:
    program = ArraySource(listing, _TORCH)
    name = DEFAULT_CLASS if listing.name == DEFAULT_NAME else listing.name
    arguments, constants = "X" + ", group" * bool(listing.labels), list(program.constants())
    stores = [
        f"self.{each} = torch.nn.Parameter({array})  # {remark(entry)}"
        for (each, array, _), entry in zip(constants, listing.entries, strict=True)
    ]
    # The module's own precision, which `.float()` may change.
    dtype = f"self.{constants[0][0]}.dtype" if constants else f"torch.{listing.precision}"
    body = program.reading(f"torch.as_tensor(X, dtype={dtype})")
    body += [f"{each} = self.{each}{index}" for each, _, index in constants]
    lines = [
        *program.heading(f"Call {name}()({arguments}). The last axis of X holds the COLUMNS."),
        *program.preamble("import torch"),
        f"class {name}(torch.nn.Module):",
        "    def __init__(self):",
        *(f"        {line}" for line in ("super().__init__()", *stores)),
        "",
        f"    def forward(self, {arguments}):",
        *(f"        {line}" for line in (*body, *program.looked_up(), *program.result)),
    ]
    return "\n".join(lines) + "\n"
