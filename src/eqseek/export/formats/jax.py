"""A pure JAX function, and a dictionary of the constants that it takes."""

from __future__ import annotations

from eqseek.export.autodiff import ArraySource, Framework
from eqseek.export.listing import Listing, remark

HAS_FLOAT32 = True
_JAX = Framework(
    module="jnp",
    held="jax.lax.stop_gradient({0})",
    array="jnp.asarray({0}, jnp.{1})",
    log_gamma="jax.lax.lgamma",
    spelled={
        "erf": "jax.lax.erf({0})",
        "erfc": "jax.lax.erfc({0})",
        "sigmoid": "jax.nn.sigmoid({0})",
        **{f"a{name}": f"jnp.arc{name}({{0}})" for name in ("sin", "cos", "tan")},
    },
    reserved="jax|jnp|params|PARAMS",
)
_DOUBLE = 'jax.config.update("jax_enable_x64", True)  # or JAX would round everything to float32'


def write(listing: Listing) -> str:
    program = ArraySource(listing, _JAX)
    arguments, constants = "X" + ", group" * bool(listing.labels), list(program.constants())
    stores = [
        f'    "{name}": {array},  # {remark(entry)}'
        for (name, array, _), entry in zip(constants, listing.entries, strict=True)
    ]
    body = program.reading(program.array("X"))
    for name, _, index in constants:  # plain indexing would take a group beyond the last for it
        own = f'params["{name}"]'
        body.append(f"{name} = jnp.take({own}, jnp.asarray(group))" if index else f"{name} = {own}")
    imports = ["import jax", "import jax.numpy as jnp"]
    imports += ["", _DOUBLE] * (listing.precision == "float64")
    usage = f"Call {listing.name}(PARAMS, {arguments}). The last axis of X holds the COLUMNS."
    lines = [
        *program.heading(usage),
        *program.preamble(*imports),
        *("PARAMS = {", *stores, "}", "", ""),
        f"def {listing.name}(params, {arguments}):",
        *(f"    {line}" for line in (*body, *program.looked_up(), *program.result)),
    ]
    return "\n".join(lines) + "\n"
