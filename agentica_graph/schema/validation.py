"""Check a call's arguments against the full schema of its operation."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import jsonschema_rs

from ..errors import ArgumentError, ConfigurationError
from ..jsonvalue import JsonObject, input_path
from ..operations import Operation

_validators: WeakKeyDictionary[Operation, jsonschema_rs.Draft202012Validator] = WeakKeyDictionary()


def validator_for(operation: Operation) -> jsonschema_rs.Draft202012Validator:
    if operation not in _validators:
        try:
            _validators[operation] = jsonschema_rs.Draft202012Validator(
                operation.parameters, validate_formats=True, offline=True
            )
        except ValueError as error:
            raise ConfigurationError(
                f"The parameters of {operation.function!r} must be a self-contained JSON Schema "
                f"2020-12: {str(error).splitlines()[0]}"
            ) from None
    return _validators[operation]


def argument_errors(operation: Operation, arguments: JsonObject) -> list[ArgumentError]:
    """Every way in which the arguments break the schema."""
    errors = validator_for(operation).iter_errors(arguments)
    return [explained for error in errors for explained in _explain(error)]


def _explain(error: jsonschema_rs.ValidationError) -> Iterator[ArgumentError]:
    kinds, place = jsonschema_rs.ValidationErrorKind, error.instance_path
    if isinstance(error.kind, kinds.Required):
        yield {
            "path": input_path([*place, error.kind.property]),
            "expected": "a value: it is required",
        }
    elif isinstance(error.kind, kinds.AdditionalProperties):
        for key in error.kind.unexpected:
            yield {"path": input_path([*place, key]), "expected": "no such key"}
    else:
        yield {"path": input_path(place), "expected": error.message, "value": error.instance}
