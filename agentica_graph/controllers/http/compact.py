"""Shrink a schema for the model. The result accepts all that the full schema does."""

from collections import Counter
from dataclasses import dataclass

from ..._base.jsonvalue import JsonObject, dumps
from ..._schema.walk import DEFS, descendants, map_children

_SHOWN = frozenset(
    {"type", "format", "enum", "const", "default", "pattern", "multipleOf", "required"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"}
    | {"minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "deprecated"}
)
_ALL = 40


@dataclass(frozen=True)
class _Detail:
    """How much to show. Depth counts optional properties, so required ones go last."""

    depth: int
    described_depth: int
    text: int
    enum: int = 40
    required_cost: int = 0


_DETAILS = (
    _Detail(_ALL, _ALL, 1000, enum=1000),
    _Detail(_ALL, _ALL, 300, enum=300),
    _Detail(_ALL, _ALL, 120),
    _Detail(_ALL, 1, 160),
    *(_Detail(depth, 1, 120) for depth in (5, 4, 3, 2)),
    _Detail(2, 0, 120),
    _Detail(1, 1, 120),
    _Detail(1, 0, 120),
    _Detail(1, -1, 0, enum=12),
    _Detail(0, 0, 80, enum=12),
    *(_Detail(depth, -1, 0, enum=0, required_cost=1) for depth in (2, 1, 0)),
)


def compact(schema: JsonObject, budget: int) -> JsonObject:
    """The most detailed view of a schema whose JSON has at most `budget` characters."""
    for detail in _DETAILS:
        try:
            view = _View(schema, detail, budget).whole()
        except _OverBudget:
            continue
        if len(dumps(view)) <= budget:
            return view
    return {"type": "object", "properties": {}}


class _OverBudget(Exception):
    pass


class _View:
    def __init__(self, schema: JsonObject, detail: _Detail, budget: int) -> None:
        self._schema = schema
        self._detail = detail
        self._budget = budget
        self._depths: dict[str, int] = {}
        self._pending: list[str] = []

    def whole(self) -> JsonObject:
        # The groups `query` and `body` are a level of ours, and cost nothing.
        properties = {key: self._show(part, 0) for key, part in self._schema["properties"].items()}
        root = {key: value for key, value in self._schema.items() if key != "$defs"}
        root["properties"] = properties
        definitions: JsonObject = {}
        while self._pending:
            name = self._pending.pop(0)
            definitions[name] = self._show(self._schema["$defs"][name], self._depths[name])
            if len(definitions) * 10 > self._budget:
                raise _OverBudget
        return _inline_single_uses(root, definitions)

    def _show(self, schema: JsonObject, depth: int) -> JsonObject:
        detail = self._detail
        view = {key: value for key, value in schema.items() if key in _SHOWN}
        if len(view.get("enum", ())) > detail.enum:
            values = view.pop("enum")
            if detail.enum:
                view["examples"] = values[:5]
        if depth <= detail.described_depth:
            if text := schema.get("description") or schema.get("title"):
                view["description"] = _shortened(text, detail.text)
            examples = schema.get("examples", [])[:1]
            if examples and view.get("type") == "string" and "enum" not in view:
                view |= {"examples": examples} if len(dumps(examples)) <= detail.text // 4 else {}
        if len(dumps(view.get("default"))) > max(detail.text, 20):
            del view["default"]
        if "$ref" in schema:
            view["$ref"] = schema["$ref"]
            name = schema["$ref"].removeprefix(DEFS)
            if depth < self._depths.get(name, depth + 1):
                self._depths[name] = depth
                self._pending.append(name)
        if "allOf" in schema:
            view["allOf"] = [self._show(part, depth) for part in schema["allOf"]]
        # Branches that have lost detail may overlap, so `oneOf` would refuse too much.
        if branches := schema.get("oneOf") or schema.get("anyOf"):
            shown = [self._show(branch, depth) for branch in branches]
            view["anyOf"] = list({dumps(branch): branch for branch in shown}.values())
        if "prefixItems" in schema:
            view["prefixItems"] = [self._show(part, depth) for part in schema["prefixItems"]]
        if "items" in schema:
            items = schema["items"]
            view["items"] = self._show(items, depth) if isinstance(items, dict) else items
        self._show_properties(view, schema, depth)
        return view

    def _show_properties(self, view: JsonObject, schema: JsonObject, depth: int) -> None:
        properties, shown = schema.get("properties", {}), {}
        for name, part in properties.items():
            inner = depth + (self._detail.required_cost if name in view.get("required", ()) else 1)
            if inner <= self._detail.depth:
                shown[name] = self._show(part, inner)
        if shown:
            view["properties"] = shown
        if len(shown) < len(properties):
            if self._detail.required_cost:
                view.pop("required", None)
        elif all(part is False for part in schema.get("patternProperties", {}).values()):
            others = schema.get("additionalProperties")
            if isinstance(others, bool):
                view["additionalProperties"] = others
            elif others is not None and depth < self._detail.depth:
                view["additionalProperties"] = self._show(others, depth + 1)


def _shortened(text: str, limit: int) -> str:
    text = " ".join(text.split())
    if len(text) <= limit:
        return text
    sentences, stop, _ = text[:limit].rpartition(". ")
    return sentences + "." if stop else text[:limit].rpartition(" ")[0] + "…"


def _inline_single_uses(root: JsonObject, definitions: JsonObject) -> JsonObject:
    """Write a definition where it is used, if that is once or it is shorter than its `$ref`."""
    uses = Counter(
        part["$ref"] for part in descendants(root | {"$defs": definitions}) if "$ref" in part
    )
    kept: JsonObject = {}
    pending: list[str] = []

    def inlined(schema: JsonObject, nesting: int = 0) -> JsonObject:
        view = map_children(schema, lambda child: inlined(child, nesting + 1))
        if len(parts := view.get("allOf", ())) == 1 and _can_merge(view, parts[0]):
            view = view.pop("allOf")[0] | view
        if "$ref" not in schema:
            return view
        ref = schema["$ref"]
        name = ref.removeprefix(DEFS)
        target = definitions[name]
        is_short = len(text := dumps(target)) <= len(ref) + 30 and "$ref" not in text
        beside = {key: value for key, value in view.items() if key != "$ref"}
        if (uses[ref] == 1 or is_short) and nesting < _ALL:
            target = inlined(target, nesting + 1)
            if _can_merge(beside, target):
                return target | beside
            return beside | {"allOf": [*beside.get("allOf", ()), target]}
        pending.append(name)
        return view

    root = inlined(root)
    while pending:
        if (name := pending.pop()) not in kept:
            kept[name] = inlined(definitions[name])
    return root | {"$defs": kept} if kept else root


def _can_merge(outer: JsonObject, inner: JsonObject) -> bool:
    shared = outer.keys() & inner.keys() - {"description", "default", "examples"}
    return all(outer[key] == inner[key] for key in shared)
