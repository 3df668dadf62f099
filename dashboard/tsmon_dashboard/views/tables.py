"""Table mining on an uploaded file. Each job is a function of the upload."""

import streamlit as st

from tsmon_dashboard.views import table_models, tables_mining
from tsmon_dashboard.views.table_parts import Uploaded
from tsmon_dashboard.widgets import notice, uploaded_file

JOBS = table_models.JOBS | tables_mining.JOBS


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
