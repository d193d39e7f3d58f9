"""The workload's function as annotated Python, from which each library makes its own schema."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field


class Address(BaseModel):
    """Where to send the papers."""

    street: str = Field(description="The street and number.")
    city: str = Field(description="The town or city.")
    country: str = Field(description="A two-letter code.")


def annotated(name: str, description: str, run: Callable[..., Any]) -> Callable[..., Any]:
    async def function(
        reference: Annotated[str, Field(description="The reference that the user gave.")],
        line: Annotated[int, Field(ge=1, description="The line of the record.")],
        priority: Annotated[
            Literal["low", "normal", "high"], Field(description="How soon it must be done.")
        ],
        address: Address,
        tags: Annotated[list[str] | None, Field(description="Labels to add.")] = None,
        notify: Annotated[bool, Field(description="Whether to tell the owner.")] = False,
    ) -> Any:
        place = address.model_dump()
        return await run(reference=reference, line=line, priority=priority, address=place)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = description
    return function
