"""The roles for each of several targets, from options such as `--target a,b --sigma da,db`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from eqseek.errors import InputError
from eqseek.result.record import ROW_ROLES
from eqseek.tables.roles import Roles


def listed(entry: str, names: Sequence[str]) -> list[str]:
    """Names between commas. A known name may have commas of its own."""
    pieces, found = entry.split(","), []
    while pieces:
        lengths = range(len(pieces), 1, -1)
        length = next((k for k in lengths if ",".join(pieces[:k]).strip() in names), 1)
        found.append(",".join(pieces[:length]).strip())
        pieces = pieces[length:]
    return [entry] if entry in names else found


def for_each(roles: Roles, count: int, names: Sequence[str]) -> list[Roles]:
    """There is a column for each of so many targets. Any other role's may be the same for all."""
    own = [roles] * count
    for role in ("target", *ROW_ROLES) if count > 1 else ():
        if (entry := vars(roles)[role]) is None:
            continue
        columns = listed(entry, names)
        if len(columns) == count:
            own = [replace(r, **{role: c}) for r, c in zip(own, columns, strict=True)]  # type: ignore[arg-type]
        elif columns[1:] or role == "target":
            raise InputError(
                f"--{role.replace('_', '-')} names {len(columns)} column(s); "
                f"give one for each of the {count} targets"
            )
    return own


def split_targets(roles: Roles, names: Sequence[str]) -> list[Roles]:
    """For a fit. No target is an input to another, and nor are its error bars."""
    targets = listed(roles.target or "", names)
    if len(targets) < 2:
        return [roles]
    if twice := [target for target in targets if targets.count(target) > 1]:
        raise InputError(f"--target names {twice[0]!r} twice; give each once")
    own = for_each(replace(roles, may_classify=False), len(targets), names)
    taken = [{vars(each)[role] for role in ("target", *ROW_ROLES)} - {None} for each in own]
    return [
        replace(each, ignore=(*each.ignore, *sorted(set().union(*taken) - mine)))
        for each, mine in zip(own, taken, strict=True)
    ]
