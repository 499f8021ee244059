from eqseek.tables.datasets import to_timed_dataset


def to_dataset(table, roles):
    """The rows to fit, and the notes."""
    dataset, _, notes = to_timed_dataset(table, roles)
    return dataset, notes
