"""Who is calling, and what they may do. `python deploy/auth.py ada` prints a day's token.

A caller sends a JSON Web Token signed with AGENT_JWT_SECRET, whose subject is their identity.
Aegra keeps each thread and run to the identity that made it.
"""

import os
import sys
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import jwt
from langgraph_sdk import Auth

_ALGORITHM = "HS256"
_SECRET = os.environ.get("AGENT_JWT_SECRET", "")
if len(_SECRET) < 32:
    sys.exit("Set AGENT_JWT_SECRET to 32 or more random characters: `openssl rand -hex 32`.")

auth = Auth()


@auth.authenticate
async def authenticate(headers: Mapping[str, str]) -> Auth.types.MinimalUserDict:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    try:
        claims = jwt.decode(token, _SECRET, [_ALGORITHM], {"require": ["exp", "sub"]})
    except jwt.InvalidTokenError:
        claims = {}
    if scheme.lower() != "bearer" or not claims.get("sub"):
        raise Auth.exceptions.HTTPException(401, "Send a valid token: `Authorization: Bearer ...`.")
    # Aegra stores this with every run, so it must hold no credential.
    return {"identity": claims["sub"]}


@auth.on
async def authorize(ctx: Auth.types.AuthContext, value: Any) -> bool:
    """Users may hold conversations and look at the agent. Crons and the store are closed."""
    looks_at_agent = ctx.resource == "assistants" and ctx.action in ("read", "search")
    return ctx.resource == "threads" or looks_at_agent


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: python deploy/auth.py USER")
    claims = {"sub": sys.argv[1], "exp": datetime.now(UTC) + timedelta(days=1)}
    print(jwt.encode(claims, _SECRET, _ALGORITHM))
