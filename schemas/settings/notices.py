"""Who is told. The URL of a chat or mail service is its password."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

from schemas.settings.options import option


def _as_texts(value: Any) -> list[str]:
    """Accepts anything, since a refusal would quote the value. An empty one is an unset secret of a CI service."""
    return [str(url).strip() for url in (value if isinstance(value, list | tuple) else [value]) if str(url).strip()]


class NoticeSettings(BaseModel):
    model_config = ConfigDict(defer_build=True)

    # Left out of every dump, and so out of MLflow, Prefect, reports and written pipeline files.
    notify: Annotated[list[str], BeforeValidator(_as_texts)] = option(
        [], "URL", "an Apprise URL, told of failures, failed gates, drift and changes of champion", exclude=True
    )
