"""Run one instance of Aegra. Any number of them can share a Postgres and a Redis.

It needs DATABASE_URL, REDIS_URL and AGENT_JWT_SECRET, and takes Aegra's other settings too.
"""

import os
import sys
from pathlib import Path

import uvicorn

# Left alone, Aegra listens on every interface and has no failover.
_DEFAULTS = {
    "AEGRA_CONFIG": str(Path(__file__).with_name("aegra.json")),
    "HOST": "127.0.0.1",
    "PORT": "2026",
    "REDIS_BROKER_ENABLED": "true",
    "CRON_ENABLED": "false",
    "ENV_MODE": "PRODUCTION",  # JSON logs; a decorated traceback holds up every run for a second
    "LANGSMITH_TRACING": "false",
}


def main() -> None:
    for name in ("DATABASE_URL", "REDIS_URL"):
        if not os.environ.get(name):
            sys.exit(f"Set {name}. `make serve` starts a Postgres and a Redis for you.")
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)

    # Aegra reads its settings as it is imported.
    from aegra_api.core.auth_middleware import get_auth_instance
    from aegra_api.main import app

    # When the handler fails to load, Aegra only warns, and then lets everyone in as one user.
    if get_auth_instance() is None:
        sys.exit(f"No authentication handler was loaded. Check {os.environ['AEGRA_CONFIG']}.")
    uvicorn.run(app, host=os.environ["HOST"], port=int(os.environ["PORT"]), log_config=None)


if __name__ == "__main__":
    main()
