"""Table mining on an uploaded file. Each job is a function of the upload."""

import streamlit as st

from tsmon_dashboard.tables import mining, models
from tsmon_dashboard.tables.common import Uploaded
from tsmon_dashboard.ui.widgets import notice, uploaded_file

JOBS = models.JOBS | mining.JOBS


def show() -> None:
    # Streamlit's own export would hand a spreadsheet users' text as formulas.
    st.set_option("client.disableDataExport", True)
    path = uploaded_file("A table: CSV, ARFF, Parquet, JSON or Excel", "table upload")
    if path is None:
        st.session_state.pop("table", None)
        notice("Upload a table to profile it, predict a column, or find its clusters and patterns.")
        return
    upload: Uploaded | None = st.session_state.get("table")
    if upload is None or upload.path != path:
        upload = st.session_state["table"] = Uploaded(path)
    job = st.radio("Job", list(JOBS), horizontal=True, label_visibility="collapsed")
    remarks = st.container()
    JOBS[job](upload)
    with remarks:
        for warning in upload.warnings:
            notice(warning, "warning")
