"""The columns that `--monotone` names: whether they can be, and where the featurizer puts them."""

from schemas.errors import InputError
from tasks.ingestion.table import column_named
from tasks.model.encoding.features import CALENDAR, Featurizer
from tasks.model.monotone import Monotone
from tasks.validation.dataset import Dataset

_DIRECTIONS = {"up": 1, "down": -1}


def checked_directions(data: Dataset, stated: dict[str, str]) -> dict[str, int]:
    """By the table's own names."""
    if stated and data.target.task == "multiclass":
        raise InputError(
            f"--monotone needs a number or two classes to predict, and {data.target.name!r} has "
            f"{len(data.target.labels)} classes. If they are ordered numbers, pass --task regression."
        )
    directions = {column_named(name, data.columns, "--monotone"): _DIRECTIONS[way] for name, way in stated.items()}
    for name in directions:
        column, role = data.columns[name], data.roles[name]
        if data.user_features and name in data.user_features.needs:
            raise InputError(
                f"--monotone cannot hold for {name!r}, since the function of --features reads it and may turn it any "
                "way. Name a column that the function makes, or one that it leaves alone."
            )
        if role != "feature":
            remedy = "" if role == "target" else " Leave it out of --monotone, or use it with --keep."
            raise InputError(f"--monotone names {name!r}, which the model does not use ({role}).{remedy}")
        if column.kind not in ("numeric", "datetime") and not column.order:
            remedy = f' Give it one with --ordered "{name}=A,B,C".' if column.kind == "categorical" else ""
            raise InputError(f"--monotone needs a column with an order, and {name!r} is {column.kind}.{remedy}")
    return directions


def monotone_of(featurizer: Featurizer, directions: dict[str, int]) -> Monotone:
    """A number or an ordered level has one place; a date's first is its count of days."""
    places = {name: featurizer.sources.index(name) for name in directions}
    dates = [
        places[column.name] for column in featurizer.columns if column.name in places and column.kind == "datetime"
    ]
    return Monotone(
        {places[name]: direction for name, direction in directions.items()},
        tuple(place + part for place in dates for part in range(1, len(CALENDAR))),
    )
