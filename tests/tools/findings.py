"""Reads what a tool found."""
from collections import Counter


def findings(census, *options):
    return census.rows("finding", *options)


def by_key(rows, key):
    """The rows' values, summed by a key. Rows whose key is None are left out."""
    sums = Counter()
    for row in rows:
        sums[key(row)] += row["value"]
    sums.pop(None, None)
    return dict(sums)


def pairs(census, *options, among):
    """Values by the functions of the two contexts, where the first is one of those given."""
    return by_key(findings(census, *options), lambda row: (
        (row["path"][-1], row.get("other_path", [None])[-1]) if row["path"][-1] in among.split() else None))
