"""The slower YAML reader: for aliases, merge keys, and indentation that YAML 1.2 forbids."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.cyaml import CParser  # type: ignore[attr-defined]
from yaml.resolver import BaseResolver

_TAG = "tag:yaml.org,2002:"
# YAML 1.2's core schema, in which dates, `on`, `no` and `12:30` are text.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(Composer, CParser, SafeConstructor, BaseResolver):
    """libyaml's parser under Python's composer, which raises where the C one would crash."""

    def __init__(self, text: str, repeated: Callable[[str], None]) -> None:
        self._repeated = repeated
        CParser.__init__(self, text)
        Composer.__init__(self)
        SafeConstructor.__init__(self)
        BaseResolver.__init__(self)

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        for key, count in Counter(str(key.value) for key, _ in node.value).items():
            if count > 1 and key != "<<":
                self._repeated(key)
        super().flatten_mapping(node)
        # Merges of merges would otherwise multiply their keys at every level.
        node.value = list({str(key.value): (key, value) for key, value in node.value}.values())


def _integer(_: Any, node: yaml.ScalarNode) -> int:
    return int(node.value, 0 if node.value.startswith(("0o", "0x")) else 10)


for _name, _pattern in _SCALARS.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(rf"(?:{_pattern})\Z"), None)
_Loader.add_constructor(_TAG + "int", _integer)


def load_yaml(text: str, repeated: Callable[[str], None]) -> Any:
    try:
        return _Loader(text, repeated).get_single_data()
    except (yaml.YAMLError, LookupError, AttributeError, TypeError) as error:
        # PyYAML lets the last three escape for a value that does not fit its explicit tag.
        raise ValueError(
            " ".join(str(error).replace('in "<unicode string>", ', "").split())
        ) from None
