"""How long boosting may go on. Apart from the estimators, since the catalogue must load quickly."""


def most_rounds(rate: float) -> int:
    """Smaller steps need more of them."""
    return max(2_000, min(8_000, round(80 / rate)))
