"""Writing a set of files for other programs to read."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from bayesfit.execution.output import claimed
from bayesfit.files import atomic


def write_files(contents: dict[Path, bytes], overwrite: bool, inputs: Sequence[str | Path]) -> list[Path]:
    """Write none unless all may be written."""
    for path in contents:
        with claimed(path, overwrite, inputs):
            pass
    for path, content in contents.items():
        with claimed(path, overwrite), atomic(path) as temporary:
            temporary.write_bytes(content)
    return list(contents)


def yaml_text(content: dict[str, Any], compact: bool = False) -> str:
    """In YAML 1.1, which SMEFiT and wilson read: there 1e-06 is text, and 1.0e-06 a number."""
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.version, yaml.representer.sort_base_mapping_type_on_output = (1, 1), False
    yaml.default_flow_style = None if compact else False  # compact puts each row of numbers in brackets
    yaml.dump(content, stream)
    return stream.getvalue().removeprefix("%YAML 1.1\n---").lstrip()
