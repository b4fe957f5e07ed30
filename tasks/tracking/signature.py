"""What a saved model tells MLflow that it takes and gives."""

import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from tasks.model.table_model import TableModel

_OUTPUT_TYPES = {"f": DataType.double, "i": DataType.long, "b": DataType.boolean}
# MLflow passes on only the params that are listed, each with one type.
_PARAMS = {
    "explain": DataType.long,
    "interval": DataType.double,
    "top": DataType.long,
    "threshold": DataType.string,
    "cost_miss": DataType.double,
    "cost_false_alarm": DataType.double,
    "bad_rows": DataType.string,
    "decimal": DataType.string,
    "date_order": DataType.string,
    "last_year": DataType.long,
    "timezone": DataType.string,
}
_LIST_PARAMS = ("carry", "missing")


def signature(model: TableModel, example: pd.DataFrame, targets: list[str]) -> ModelSignature:
    if model.background is None:
        row = model.featurizer.transform(model.scorer(bad_rows="set_aside").read(example)[0])
    else:
        row = model.background.take(slice(1))  # the user's function need not accept a made-up row
    outputs = pd.DataFrame(model.predictor.outputs(row))
    # MLflow's `double` refuses integers and its `string` an empty column, so the model checks types itself.
    # It also drops unlisted columns, so those that may be carried are listed, and a name that was tidied both ways.
    required = set(model.inputs) - model.spellings.keys()
    others = [name for name in model.source_columns if name not in targets]
    names = dict.fromkeys([*model.inputs, *others, *model.spellings.values()])
    answers = [ColSpec(_OUTPUT_TYPES.get(dtype.kind, DataType.string), name) for name, dtype in outputs.dtypes.items()]
    params = [ParamSpec(name, kind, None) for name, kind in _PARAMS.items()]
    params += [ParamSpec(name, DataType.string, [], (-1,)) for name in _LIST_PARAMS]
    return ModelSignature(
        Schema([ColSpec(AnyType(), name, required=name in required) for name in names]),
        Schema(answers),
        ParamSchema(params),
    )
