import asyncio
import functools
import threading
import types
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Annotated, Generic, Literal, NotRequired, TypedDict, TypeVar, Unpack
from uuid import UUID

import pytest
from langchain_core.tools import InjectedToolArg, StructuredTool, Tool, tool
from pydantic import BaseModel, ConfigDict, Field, field_validator

from agentica_graph import ClassController, ConfigurationError, InvalidArguments, read_only

from .support import acall, call, corrected, names

T = TypeVar("T")


class Colour(Enum):
    RED = "red"


class Tree(BaseModel):
    children: list["Tree"] = []


class Folder(TypedDict):
    name: str
    made: NotRequired[date]
    folders: NotRequired[list["Folder"]]


class Page(TypedDict, Generic[T]):
    items: list[T]


@dataclass
class Drive:
    root: Folder


class Strict(BaseModel):
    model_config = ConfigDict(strict=True)
    day: date


class Order(BaseModel):
    sku: str

    @field_validator("sku")
    @classmethod
    def known(cls, sku):
        if not sku.startswith("A"):
            raise ValueError("a SKU starts with A")
        return sku


class Base:
    def inherited(self): ...


class Service(Base):
    limit = 3

    class Nested: ...

    @read_only
    def look(self): ...

    async def change(self): ...

    @read_only
    @staticmethod
    def static(): ...

    @classmethod
    def of_class(cls): ...

    @functools.cache  # noqa: B019
    def cached(self, n: int):
        return n

    @property
    def broken(self):
        raise AssertionError

    @functools.cached_property
    def lazy(self):
        raise AssertionError

    def _private(self): ...


def parameters(function):
    return ClassController("c", [function]).operations[0].parameters


def test_an_object_offers_its_public_methods_and_runs_no_property():
    controller = ClassController("service", Service())
    assert names(controller) == ["inherited", "look", "change", "static", "of_class", "cached"]
    assert [op.name for op in controller.operations if op.read_only] == ["look", "static"]
    assert call(controller, "cached", n=2).value == 2


def test_methods_of_pydantic_and_built_in_bases_are_not_offered():
    class Cart(BaseModel):
        _items: list = []

        def add(self): ...

    class Registry(dict):
        def register(self): ...

    assert names(ClassController("cart", Cart())) == ["add"]
    assert names(ClassController("registry", Registry())) == ["register"]


def test_a_module_offers_its_own_functions_and_not_its_imports():
    module = types.ModuleType("tools")
    exec("from os.path import join\ndef own(): ...\ndef _hidden(): ...", vars(module))
    assert names(ClassController("tools", module)) == ["own"]


def test_methods_are_chosen_by_name():
    assert names(ClassController("s", Service(), include=["look"])) == ["look"]
    assert "change" not in names(ClassController("s", Service(), exclude=["change"]))


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (Service(), {"exclude": ["chnage"]}, "no function 'chnage' to exclude"),
        (Service(), {"include": "look"}, r"include=\['look'\]"),
        (Service(), {"include": ["limit"]}, "s.limit is a int"),
        (Service, {}, r"Pass Service\(\)"),
        (object(), {}, "found no function"),
        ("tools.py", {}, "found no function"),
        ([lambda: 1], {}, "in a dict"),
        ([Service()], {}, "Pass an object by itself"),
        ([Service().look, Service().look], {}, "Two functions are named 'look'"),
    ],
)
def test_a_mistake_in_building_names_its_fix(target, options, message):
    with pytest.raises(ConfigurationError, match=message):
        ClassController("s", target, **options)


@pytest.mark.parametrize(
    ("annotation", "given", "expected"),
    [
        (Colour, "red", Colour.RED),
        (Literal["a", 1], 1, 1),
        (int | date, "2027-01-04", date(2027, 1, 4)),
        (datetime, "2027-01-04T09:30:00Z", datetime(2027, 1, 4, 9, 30, tzinfo=UTC)),
        (datetime, "2027-01-04T09:30:00", datetime(2027, 1, 4, 9, 30)),
        (time, "09:30", time(9, 30)),
        (UUID, str(UUID(int=5)), UUID(int=5)),
        (Decimal, 19.99, Decimal("19.99")),
        (Decimal, "0.10", Decimal("0.10")),
        (int, 3.0, 3),
        (tuple[int, str], [1, "a"], (1, "a")),
        (set[int], [1], {1}),
        (dict[int, bool], {"1": True}, {1: True}),
        (Tree, {"children": [{}]}, Tree(children=[Tree()])),
        (Strict, {"day": "2027-01-04"}, Strict(day=date(2027, 1, 4))),
        (Page[date], {"items": ["2027-01-04"]}, {"items": [date(2027, 1, 4)]}),
        (
            Drive,
            {"root": {"name": "a", "folders": [{"name": "b", "made": "2027-01-04"}]}},
            Drive({"name": "a", "folders": [{"name": "b", "made": date(2027, 1, 4)}]}),
        ),
    ],
)
def test_a_function_receives_real_python_values(annotation, given, expected):
    received = []

    def take(value: annotation):
        received.append(value)

    assert call(ClassController("c", [take]), "take", value=given).success
    assert received == [expected]
    assert type(received[0]) is type(expected)


def test_every_kind_of_parameter_is_bound():
    def mixed(a: int, b: int = 2, /, c: int = 3, *rest: int, d: int = Field(4), **more: date):
        return [a, b, c, rest, d, {name: day.year for name, day in more.items()}]

    controller = ClassController("c", [mixed])
    assert call(controller, "mixed", a=1).value == [1, 2, 3, [], 4, {}]
    full = call(controller, "mixed", a=1, c=5, rest=[6], d=7, e="2027-01-04")
    assert full.value == [1, 2, 5, [6], 7, {"e": 2027}]


def test_unpacked_keywords_are_parameters():
    def make(**folder: Unpack[Folder]):
        return folder["made"].year

    assert parameters(make)["required"] == ["name"]
    assert call(ClassController("c", [make]), "make", name="a", made="2027-01-04").value == 2027


def test_parameters_may_have_any_name():
    def odd(self: int, _id: int, model_config: int, from_: Annotated[int, Field(alias="from")]):
        return [self, _id, model_config, from_]

    arguments = {"self": 1, "_id": 2, "model_config": 3, "from": 4}
    assert call(ClassController("c", [odd]), "odd", **arguments).value == [1, 2, 3, 4]


def test_a_default_stays_the_same_object():
    unset = object()

    def pick(value: int = unset, limit: float = float("inf"), size: int = 5):
        return value is unset

    assert [p.get("default") for p in parameters(pick)["properties"].values()] == [None, None, 5]
    assert call(ClassController("c", [pick]), "pick").value is True


def test_a_schema_is_plain_json_with_remarks_as_descriptions():
    class Range(BaseModel):
        top: float = float("inf")

    def scan(within: Annotated[Range, "Where to scan."]): ...

    schema = parameters(scan)
    assert schema["properties"]["within"]["description"] == "Where to scan."
    assert schema["$defs"]["Range"] == {"type": "object", "properties": {"top": {"type": "number"}}}


def test_what_a_partial_fixes_is_hidden():
    def greet(name: str, greeting: str):
        return f"{greeting} {name}"

    assert list(parameters(functools.partial(greet, greeting="Hi"))["properties"]) == ["name"]


def test_postponed_annotations_find_local_and_nested_types():
    class Local(BaseModel):
        day: date

    class Diary:
        class Mood(Enum):
            GOOD = "good"

        def list(self, entries: "list[Local]", mood: "Mood") -> "Unimported":  # noqa: F821
            return [entries[0].day.year, mood.name]

    controller = ClassController("diary", Diary())
    execution = call(controller, "list", entries=[{"day": "2027-01-04"}], mood="good")
    assert execution.value == [2027, "GOOD"]


@pytest.mark.parametrize(
    ("section", "warning"),
    [
        ("Args:\n    city: Where\n        to look.", "Warning:\n    It costs money."),
        ("Parameters\n----------\ncity : str\n    Where to look.", "Notes\n-----\nIt costs."),
        (":param city: Where to look.\n:type city: str", "It costs money."),
    ],
)
def test_descriptions_come_from_each_docstring_style_and_no_warning_is_lost(section, warning):
    def weather(city: str, days: Annotated[int, Field(description="How far ahead.")]): ...

    weather.__doc__ = f"Tell the weather.\n\n{section}\n\n{warning}"
    [operation] = ClassController("c", [weather]).operations
    assert operation.description.split() == f"Tell the weather. {warning}".split()
    assert operation.parameters["properties"] == {
        "city": {"type": "string", "description": "Where to look."},
        "days": {"type": "integer", "description": "How far ahead."},
    }


@pytest.mark.parametrize("annotation", [threading.Thread, Callable[[], int], "Missing"])
def test_an_unusable_parameter_is_named_at_build_time(annotation):
    class Jobs:
        def start(self, name: str, worker: annotation, retries: int = 0): ...

    with pytest.raises(ConfigurationError, match=r"'worker' of jobs\.start"):
        ClassController("jobs", Jobs())


def test_a_validator_gives_feedback_at_the_right_path():
    bought = []

    def buy(orders: list[Order | int]):
        bought.append(orders[0].sku)

    controller = ClassController("c", [buy])
    wrong, right = {"orders": [{"sku": "B1"}]}, {"orders": [{"sku": "A1"}]}
    feedback, _ = corrected(controller, "buy", wrong, right)
    assert "a SKU starts with A" in feedback
    assert "$input.orders[0].sku" in feedback
    assert bought == ["A1"]


def test_a_function_can_refuse_its_arguments():
    def book(room: int):
        if room == 7:
            raise InvalidArguments("Room 7 is taken.")
        return room

    feedback, execution = corrected(ClassController("c", [book]), "book", {"room": 7}, {"room": 8})
    assert "Room 7 is taken." in feedback
    assert execution.value == 8


async def test_a_sync_function_leaves_the_event_loop_free():
    loop = asyncio.get_running_loop()

    def wait_for_loop():
        yield asyncio.run_coroutine_threadsafe(asyncio.sleep(0, "free"), loop).result(5)

    assert (await acall(ClassController("c", [wait_for_loop]), "wait_for_loop")).value == ["free"]


def test_a_generator_is_run_and_its_error_fails_the_call():
    async def count():
        yield 1
        yield 2

    def broken():
        yield 1
        raise OSError("disk full")

    controller = ClassController("c", [count, broken])
    assert call(controller, "count").value == [1, 2]
    failed = call(controller, "broken")
    assert (failed.success, failed.value) == (False, {"name": "OSError", "message": "disk full"})


def test_a_result_that_cannot_be_converted_is_recorded_as_having_run():
    class Unprintable:
        def __str__(self):
            raise RuntimeError

    controller = ClassController("c", {"odd": lambda: [10**30, float("nan"), Unprintable()]})
    execution = call(controller, "odd")
    assert execution.success
    assert execution.value[:2] == [str(10**30), "NaN"]


@pytest.mark.parametrize("target", [Service, Service()])
def test_a_callback_runs_in_place_of_the_methods(target):
    def forward(operation, arguments):
        return [operation.controller, operation.function, arguments]

    controller = ClassController("remote", target, execute=forward)
    assert call(controller, "cached", n=1).value == ["remote", "cached", {"n": 1}]


def test_langchain_tools_run_sync_or_async():
    @read_only
    @tool
    def year(day: date) -> dict:
        """Tell the year."""
        return {"year": day.year}

    @tool
    @read_only
    async def double(n: int) -> int:
        """Double a number."""
        return 2 * n

    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    raw = StructuredTool(name="raw", description="", args_schema=schema, func=lambda n: -n)
    controller = ClassController("c", [year, double, raw, Tool("shout", str.upper, "Shout.")])
    assert [op.read_only for op in controller.operations] == [True, True, False, False]
    assert controller.operations[0].description == "Tell the year."
    assert call(controller, "year", day="2027-01-04").value == {"year": 2027}
    assert call(controller, "double", n=2).value == 4
    assert call(controller, "raw", n=2).value == -2
    assert call(controller, "shout", tool_input="a").value == "A"


def test_a_langchain_tool_keeps_its_validators():
    buy = StructuredTool.from_function(
        lambda sku: sku, name="buy", description="Buy.", args_schema=Order
    )
    feedback, _ = corrected(ClassController("c", [buy]), "buy", {"sku": "B"}, {"sku": "A"})
    assert "a SKU starts with A" in feedback


def test_an_injected_argument_of_a_langchain_tool_must_be_supplied():
    @tool
    def whoami(user: Annotated[str, InjectedToolArg]) -> str:
        """Name the user."""
        return user

    with pytest.raises(ConfigurationError, match=r"'user' of c\.whoami"):
        ClassController("c", [whoami])
    assert call(ClassController("c", [whoami], supply={"user": "ada"}), "whoami").value == "ada"
