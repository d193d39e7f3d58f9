"""Split a docstring into the function's description and its notes on parameters."""

import inspect
import re

import docstring_parser

# The parser drops sections that it does not know, such as "Warning:", so the description is the
# docstring as it was written, less the parts that these match.
_PARAMETER_SECTIONS = re.compile(
    r"""
    ^(?:Args|Arguments|Parameters|Params):[ ]*\n (?:[ ]+.*\n|\n)*              # Google
    | ^(?:Other[ ])?Parameters\n-+\n (?:(?!.+\n-{3,}\n).*\n)*                   # NumPy
    | ^[:@](?:param|parameter|arg|argument|key|keyword|type)[ ].*\n (?:[ ]+.*\n)*  # Sphinx
    """,
    re.MULTILINE | re.VERBOSE,
)


def read_docstring(function: object) -> tuple[str, dict[str, str]]:
    text = inspect.getdoc(function) or ""
    notes = {
        name.strip(" *\\"): " ".join(parameter.description.split())
        for parameter in docstring_parser.parse(text).params
        for name in parameter.arg_name.split(",")
        if parameter.description
    }
    return (_PARAMETER_SECTIONS.sub("", f"{text}\n").strip() if notes else text), notes
