"""Every use of Prefect beyond its documented interface. Check each before widening its bounds in pyproject.toml.

Imports are inside the functions, since Prefect reads its settings when it is first imported.
"""

import asyncio
from typing import Any

# What Prefect imports only once a flow is under way.
ENGINE_MODULES = ("prefect.flow_engine", "prefect.task_engine")


def server_app(for_one_run: bool) -> Any:
    from prefect.server.api.server import create_app

    return create_app(ephemeral=for_one_run)


def migrate_database() -> None:
    """Create or upgrade the one that the settings name."""
    from prefect.server.database import provide_database_interface

    asyncio.run(provide_database_interface().create_db())


def schema_revisions() -> list[str]:
    """The newest first."""
    from alembic.script import ScriptDirectory
    from prefect.server.database.orm_models import AioSqliteORMConfiguration

    folder = AioSqliteORMConfiguration().versions_dir
    scripts = ScriptDirectory(folder.parent.parent, version_locations=[folder])
    return [script.revision for script in scripts.walk_revisions()]


def send_queued() -> None:
    """The logs and the events that background threads still hold."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogHandler

    APILogHandler.flush()
    EventsWorker.drain_all(timeout=3)


def ever_fires(cron: str, timezone: str) -> bool:
    """By the scheduler's own reading of the expression."""
    from prefect.server.schemas.schedules import CronSchedule

    try:
        return bool(asyncio.run(CronSchedule(cron=cron, timezone=timezone).get_dates(n=1)))
    except ValueError:
        return False
