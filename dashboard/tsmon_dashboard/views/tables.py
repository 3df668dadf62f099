"""Table mining on an uploaded file. Each job is a function of the upload."""

import streamlit as st

from tsmon.io.source import Upload
from tsmon.patterns.inputs.loading import looks_like_baskets
from tsmon_dashboard.tables import mining, models, saved_model
from tsmon_dashboard.tables.common import Uploaded
from tsmon_dashboard.ui import place
from tsmon_dashboard.ui.forms import begin_form
from tsmon_dashboard.ui.visit import visit
from tsmon_dashboard.ui.widgets import notice
from tsmon_dashboard.uploads.files import TABLE, uploaded
from tsmon_dashboard.uploads.reading import errors_in_form_words, in_form_words, reading_form

JOBS = models.JOBS | mining.JOBS | {"Saved model": saved_model.show_for_table}
_OF_LINES = ("Itemsets", "Rules", "Sequences", "Graphs")


def show() -> None:
    # Streamlit's own export would hand a spreadsheet users' text as formulas.
    st.set_option("client.disableDataExport", True)
    files = uploaded(
        "A table (CSV, ARFF, Parquet, JSON or Excel), baskets, or a saved model", TABLE
    )
    if not files:
        visit().pop("table", None)
        notice("Upload a table to profile it, predict a column, or find its clusters and patterns.")
        return
    with errors_in_form_words():
        if files[0].name.endswith(saved_model.SUFFIX):
            saved_model.show_for_model(files[0])
        else:
            _show_jobs(_upload(files[0]))


def _upload(file: Upload) -> Uploaded:
    begin_form("table")
    fields = reading_form()
    upload: Uploaded | None = visit().get("table")
    if upload is not None and upload.file is file and upload.fields == fields:
        return upload
    is_new = upload is None or upload.file is not file
    upload = visit()["table"] = Uploaded(file, fields, looks_like_baskets(file, fields))
    if is_new and upload.has_baskets and place.get("job") not in _OF_LINES:
        place.put(job="Rules")
    return upload


def _show_jobs(upload: Uploaded) -> None:
    job = place.chosen("job", list(JOBS)) or "Profile"
    binding = place.bound("job", job, lambda chosen: place.put(job=chosen))
    st.radio("Job", list(JOBS), horizontal=True, label_visibility="collapsed", **binding)
    remarks = st.container()
    if upload.has_baskets and job != "Graphs":
        with remarks:
            notice(
                "This file seems to hold a basket of items a line, which suits Rules and Itemsets."
            )
    begin_form(f"{job} of {upload.file.name}")
    JOBS[job](upload)
    with remarks:
        for warning in upload.warnings:
            notice(in_form_words(warning), "warning")
