"""What it takes to repeat a suite, and the files of study/ that hold it."""

import io
import json
import tokenize
from collections.abc import Mapping

from pydantic import BaseModel

from priorbench.errors import InputError

STUDY_FOLDER = "study"
_HEAD = (
    "The suite as it was run. To repeat it, with the data at the paths below:",
    "  pip install -r requirements.txt",
    "  priorbench run suite.toml",
)


class Study(BaseModel):
    """It holds no data, and no value of an environment variable."""

    suite: str  # as TOML
    sources: dict[str, str] = {}  # the user's modules, by their paths beside the suite file
    requirements: list[str] = []
    notes: list[str] = []  # what a reader must supply
    methods: list[list[str]] = []  # the names that each [[method]] table stands for
    definitions: dict[str, str] = {}  # a method's name -> a hash of its keys and its code


def study_files(studies: Mapping[str, Study], python: str) -> dict[str, bytes]:
    """The files by their names in the run folder, for studies by their sections' names. Several get a folder each."""
    texts = {}
    for name, study in studies.items():
        folder, stem = ("", "suite") if len(studies) == 1 else (f"{name}/", name)
        texts[f"{folder}{stem}.toml"] = _commented([*_HEAD * (not folder), *study.notes], study.suite).encode()
        texts |= {folder + path: _encoded(source) for path, source in study.sources.items()}
    if len(studies) > 1:
        parts = json.dumps([f"{name}/{name}.toml" for name in studies], ensure_ascii=False)
        texts["suite.toml"] = _commented(list(_HEAD), f"include = {parts}\n").encode()
    if studies:
        lines = sorted({line for study in studies.values() for line in study.requirements})
        texts["requirements.txt"] = _commented([f"Python {python}"], "".join(f"{line}\n" for line in lines)).encode()
    for name in texts:  # a manifest can come from anyone
        if {"", ".", ".."} & set(name.replace("\\", "/").split("/")):
            raise InputError(f"The manifest names the file {name!r}, which is outside study/. Repeat the run.")
    return {f"{STUDY_FOLDER}/{name}": content for name, content in texts.items()}


def _commented(comments: list[str], text: str) -> str:
    lines = "".join(f"# {line}\n" for comment in comments for line in comment.splitlines())
    return f"{lines}\n{text}" if lines else text


def _encoded(source: str) -> bytes:
    """In the encoding that it declares."""
    return source.encode(tokenize.detect_encoding(io.BytesIO(source.encode()).readline)[0])
