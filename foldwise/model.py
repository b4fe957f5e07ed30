"""A saved model in the caller's own process."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.api import InputError, as_callers, scored_frame
from foldwise.packages import in_this_process

if TYPE_CHECKING:
    import pandas as pd

    from tasks.tracking.saved_model import SavedModel


class Model:
    """One version of a model, from `foldwise.load`. Promoting another version does not change it.

    Its methods take a DataFrame, a file or a database URL, and the options of `foldwise predict` as keywords.
    """

    def __init__(self, saved: SavedModel) -> None:
        self._saved = saved

    @property
    def name(self) -> str:
        return self._saved.name

    @property
    def version(self) -> int | None:
        """None for a model that was loaded from a folder."""
        return self._saved.version or None

    @property
    def task(self) -> str:
        """`binary`, `multiclass`, `regression` or `clustering`."""
        return self._saved.info.task or "clustering"

    @property
    def inputs(self) -> list[str]:
        """The columns that it needs."""
        return list(self._saved.model.inputs)

    @property
    def classes(self) -> list[Any]:
        """The labels, in the order of `predict_proba`. Of two, the positive class is the second."""
        return list(self._saved.model.predictor.target.values) if self._saved.info.labels else []

    def predict(self, data: Any, **options: Any) -> pd.DataFrame:
        """What `foldwise.predict` gives: one row for each input row, under the same index.

        >>> model = foldwise.load("loans")
        >>> list(model.predict(applicants))
        ['prediction', 'probability_good', 'probability_bad']
        >>> list(model.predict(applicants, top=10, carry="city", threshold="recall>=0.9"))
        ['city', 'row', 'prediction', 'probability_good', 'probability_bad']
        """
        if strangers := options.keys() & {"name", "version", "workspace"}:
            raise InputError(f"The model is already chosen. Pass {min(strangers)!r} to foldwise.load instead.")
        return scored_frame(data, options, self._saved)

    def predict_proba(self, data: Any, **options: Any) -> pd.DataFrame:
        """Each class's probability, in a column named by its label.

        >>> shares = foldwise.load("loans").predict_proba(applicants)
        >>> list(shares), round(float(shares.iloc[0].sum()), 6)
        (['good', 'bad'], 1.0)
        """
        if not (labels := self._saved.info.labels):
            raise InputError(f"{self.name!r} is a {self.task} model, which has no classes. Use predict.")
        shares = self.predict(data, **options)[[f"probability_{label}" for label in labels]]
        return shares.set_axis(self.classes, axis=1)

    def explain(self, data: Any, **options: Any) -> pd.DataFrame:
        """Each input's effect on each row, and `base`. A row adds up to its predicted number; or to the probability
        of the positive class; or, among many classes, to that of the predicted one.

        >>> model = foldwise.load("loans")
        >>> effects = model.explain(applicants)
        >>> list(effects)
        ['income', 'age', 'noise', 'city', 'base']
        >>> bool((effects.sum(axis=1) - model.predict(applicants)["probability_bad"]).abs().max() < 1e-9)
        True
        """
        if strangers := options.keys() & {"explain", "top", "carry"}:
            raise InputError(f"explain gives every effect on every row. Pass {min(strangers)!r} to predict instead.")
        with in_this_process():
            import pandas as pd

            from schemas.pipeline_file import merge
            from schemas.settings.scoring import ScoringSettings
            from tasks.operations.scoring import score_table

            table = score_table(
                self._saved, merge(ScoringSettings, data, options), pd.concat, truth=False, effects=True
            )
        return as_callers(table.output, data, table.findings, stacklevel=3)

    def __repr__(self) -> str:
        return f"<foldwise.Model {self.name!r}{f' version {self.version}' if self.version else ''}: {self.task}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the folder's path, since the model's classes live in the folder's own code."""
        if self._saved.download is not None:
            raise TypeError("A model from a remote registry cannot be pickled. Call foldwise.load where it is needed.")
        return _from_folder, (self._saved.folder, self.name, self._saved.version)


def load(model: str | os.PathLike[str], version: int | None = None, workspace: str | Path = "mlruns") -> Model:
    """A registered model, the champion unless `version` is given; or the model in an exported folder.

    A model is a pickle, so load only those that you trust.

    >>> foldwise.load("loans")
    <foldwise.Model 'loans' version 1: binary>
    """
    folder = Path(model).expanduser()
    # A registered name holds no separator, and wins over a folder that happens to have the same name.
    if not isinstance(model, str) or folder.name != model:
        return _exported(folder, version)
    with in_this_process():
        from tasks.tracking.registry import find_model
        from tasks.tracking.workspace import Workspace

        try:
            saved = find_model(Workspace.existing(Path(workspace)), model, version)
        except InputError:
            if version is None and (folder / "MLmodel").is_file():
                return _exported(folder, version)
            raise
        return _loaded(saved)


def _exported(folder: Path, version: int | None) -> Model:
    if not (folder / "data/foldwise").is_dir():
        raise InputError(f"{folder} is not the folder of a Foldwise model. `foldwise export` writes one.")
    if version is not None:
        raise InputError(f"The folder {folder} holds one version. Leave out `version`, or give a registered name.")
    return _from_folder(folder.resolve(), folder.resolve().name, 0)


def _from_folder(folder: Path, name: str, version: int) -> Model:
    with in_this_process():
        from tasks.tracking.saved_model import SavedModel

        return _loaded(SavedModel(name, version, folder))


def _loaded(saved: SavedModel) -> Model:
    saved.model  # noqa: B018 - so that a fault shows here, and not at the first prediction
    return Model(saved)
