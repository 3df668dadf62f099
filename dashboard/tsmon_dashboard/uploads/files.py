"""Uploads that last for the visit. Streamlit's uploader is emptied when it leaves the screen."""

from collections import Counter
from pathlib import PurePosixPath

import streamlit as st

from tsmon.io.source import Upload
from tsmon.offline.analysis.summary import some
from tsmon_dashboard.ui.visit import visit
from tsmon_dashboard.ui.widgets import remark

TABLE = "table upload"


def uploaded(label: str, key: str, several: bool = False) -> list[Upload]:
    """The latest upload. It is the same list each time, until the viewer replaces or removes it."""

    def take() -> None:
        given = st.session_state[key]
        files = given if several else [given] if given else []
        hold(key, [Upload(file.name, file.getvalue()) for file in files])

    shown = st.file_uploader(label, key=key, accept_multiple_files=several, on_change=take)
    held: list[Upload] = visit().get(f"{key} held", [])
    with st.container(horizontal=True, vertical_alignment="center"):
        if held and not shown:
            with st.container(width="content"):
                remark(f"Using {some([file.name for file in held])}.")
            st.button("Remove", key=f"{key} remove", on_click=hold, args=(key, []))
    return held


def hold(key: str, files: list[Upload]) -> None:
    visit()[f"{key} held"], visit().has_uploads = files, True


def named_apart(files: list[Upload]) -> list[Upload]:
    """A series may be named after its file, so later files of one name are numbered.

    >>> [file.name for file in named_apart([Upload("a.csv.gz", b"")] * 2)]
    ['a.csv.gz', 'a (2).csv.gz']
    """
    taken, seen, apart = {file.name for file in files}, Counter[str](), []
    for file in files:
        name = file.name
        seen[name] += 1
        suffix = "".join(each for each in PurePosixPath(name).suffixes[-2:] if each[1:].isalpha())
        while seen[file.name] > 1 and name in taken:
            name = f"{file.name.removesuffix(suffix)} ({seen[file.name]}){suffix}"
            seen[file.name] += name in taken
        taken.add(name)
        apart.append(Upload(name, file.data))
    return apart
