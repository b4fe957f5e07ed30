"""Reducers: extraction makes new columns, selection keeps some of the old."""

from mlalgos.catalogue.method import Cost, Method, Params, Shape, for_both


def _components(shape: Shape) -> Params:
    return {"n_components": max(1, min(max(3, round(shape.width / 2)), 30, shape.width, shape.rows - 1))}


def _pca(shape: Shape) -> Params:
    if min(shape.rows, shape.width) > 500:
        return {"n_components": 100, "svd_solver": "randomized"}
    return {"n_components": 0.95, "svd_solver": "covariance_eigh" if shape.rows > shape.width else "full"}


def _wrapper(direction: str, use: str) -> Method:
    return Method(
        direction,
        f"{use} It searches the 60 most promising columns.",
        **for_both("mlalgos.reduction.selection.WrapperSelector"),
        defaults={"direction": direction},
        cost=Cost(direction),
        max_rows=50_000,
    )


ENTRIES = (
    Method("none", "The columns as they are. Always competes in a search.", cost=lambda shape, params: 0),
    Method(
        "pca",
        "Correlated columns. Keeps 95% of the variance, or 100 components above 500 columns.",
        **for_both("sklearn.decomposition.PCA"),
        defaults=_pca,
        cost=Cost("pca", lambda shape, params: {"products": shape.cells * min(shape.width, 1000)}),
        acronym=True,
        charts=("variance",),
    ),
    Method(
        "kernel_pca",
        "Rows that lie on a curved surface.",
        **for_both("sklearn.decomposition.KernelPCA"),
        defaults=lambda shape: {"n_components": min(50, shape.rows - 1), "kernel": "rbf", "eigen_solver": "randomized"},
        cost=Cost("kernel_pca", lambda shape, params: {"rows": shape.rows}),
        max_rows=2_000,
        keeps_rows=True,
    ),
    Method(
        "nmf",
        "Counts or amounts that are sums of parts.",
        **for_both("mlalgos.reduction.extraction.NonNegativeParts"),
        defaults=_components,
        cost=Cost("nmf"),
        max_rows=20_000,
        acronym=True,
    ),
    Method(
        "factor_analysis",
        "Noisy measures of a few hidden factors.",
        **for_both("sklearn.decomposition.FactorAnalysis"),
        defaults=lambda shape: {**_components(shape), "max_iter": 50},
        cost=Cost("factor_analysis"),
        max_rows=20_000,
        max_width=2_000,
    ),
    Method(
        "lda_projection",
        "The few directions that best part the classes.",
        classifier="sklearn.discriminant_analysis.LinearDiscriminantAnalysis",
        cost=Cost("lda_projection", lambda shape, params: {"products": shape.cells * shape.width}),
        max_rows=100_000,
        max_width=2_000,
    ),
    Method(
        "autoencoder",
        "A small network's code for each row, when the structure is not linear.",
        **for_both("mlalgos.reduction.extraction.AutoEncoder"),
        defaults=_components,
        cost=Cost("autoencoder"),
        max_rows=20_000,
    ),
    Method(
        "filter",
        "The half of the columns that score best alone, by correlation or mutual information.",
        **for_both("mlalgos.reduction.selection.filter_selector"),
        defaults=lambda shape: {"k": min(200, (shape.width + 1) // 2)},
        max_rows=20_000,
        cost=Cost("filter"),
    ),
    _wrapper("forward", "Add columns while a linear model gains: for a short list."),
    _wrapper("backward", "Remove columns while a linear model gains: keeps those that work only together."),
    _wrapper("floating", "Forward selection that may take a step back."),
    Method(
        "embedded",
        "The columns that a forest or a lasso finds important.",
        **for_both("mlalgos.reduction.selection.embedded_selector"),
        cost=Cost("embedded"),
        max_rows=20_000,
    ),
)
