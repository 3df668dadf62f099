"""What would have fired? A file through the engine, at a sensitivity that the viewer moves."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from tsmon.alerts.alert import nanoseconds
from tsmon.batch import DAY, MINUTE
from tsmon.engine.rules import Resolved
from tsmon.io.source import Upload
from tsmon.io.writer import table_bytes
from tsmon.offline.analysis import summary
from tsmon.offline.analysis.result import Replay
from tsmon.offline.inputs.feeds import Inputs
from tsmon.offline.inputs.recording import Recording
from tsmon.offline.overrides import choose_settings
from tsmon.offline.replay import replay
from tsmon.offline.tuning import tune
from tsmon.patterns.inputs.loading import looks_like_baskets
from tsmon.settings import Settings
from tsmon.simulate.plant import Plant
from tsmon_dashboard.ui.forms import begin_form, kept, key_of
from tsmon_dashboard.ui.jobs import run_job, told_cancelled
from tsmon_dashboard.ui.links import address, follow
from tsmon_dashboard.ui.visit import visit
from tsmon_dashboard.ui.widgets import heading, notice
from tsmon_dashboard.uploads.files import TABLE, hold, named_apart, uploaded
from tsmon_dashboard.uploads.reading import (
    PER_FILE,
    errors_in_form_words,
    in_form_words,
    reading_form,
)
from tsmon_dashboard.uploads.replay_results import show_results

_UPLOADS = "replay uploads"
_SENSITIVITY = "Sensitivity: higher catches more, and raises more false alarms"
_TUNING = "Trying sensitivities"


@dataclass
class ReplayState:
    """One upload, and what it has given so far."""

    files: list[Upload]
    inputs: Inputs
    started: bool = False
    result: Replay | None = None
    change: str = ""  # what the last move of the sensitivity did
    advice: tuple[object, str] = (None, "")  # the settings and budget that it is true of, and it


def show() -> None:
    begin_form("replay")
    files = uploaded("Files of readings: CSV, JSON Lines, Parquet or Excel", _UPLOADS, several=True)
    if not files:
        visit().pop("replay state", None)
        notice(
            "Upload an export to see which incidents it would have raised. It needs a column of "
            "numbers, and may have a time and a series column. Nothing is added to the store."
        )
        st.button("Try an example file", on_click=lambda: hold(_UPLOADS, [_example()]))
        return
    with errors_in_form_words():
        settings = choose_settings(None, fields=reading_form(roles=True))
        state = _state(files)
        recordings = _read(state, settings)
        lines = [*summary.inferred_lines(recordings), *summary.warning_lines(recordings)]
        with st.expander("What was read", expanded=not state.started):
            st.text(in_form_words("\n".join(lines)))
        if not any(recording.blocks for recording in recordings):
            notice("There are no readings to replay.", "warning")
        elif not state.started:
            st.button("Run", type="primary", on_click=setattr, args=(state, "started", True))
        else:
            result = _run(state, _tuned(state, settings))
            show_results(result, state.change)


def _example() -> Upload:
    """A week of the simulated plant, at a reading a minute."""
    start = nanoseconds(np.datetime64("2025-03-03"))
    batch = Plant(start, step=MINUTE).batch(start, start + 7 * DAY)
    columns = {
        "timestamp": batch.times.astype("datetime64[ns]"),
        "sensor": np.array(batch.names)[batch.codes],
        "value": batch.values[:, 0],
    }
    return Upload("simulated-plant.csv", table_bytes(pd.DataFrame(columns), ".csv"))


def _state(files: list[Upload]) -> ReplayState:
    apart = named_apart(files)
    with st.container():
        if renamed := [new.name for old, new in zip(files, apart, strict=True) if old != new]:
            notice(
                f"Some files share a name, so later ones are read as {summary.some(renamed)}. "
                "Series that are named after their file stay apart. Those named by a column are "
                f"joined, unless you tick “{PER_FILE}”.",
                "warning",
            )
        per_file = len(files) > 1 and kept(st.checkbox, PER_FILE)
    state: ReplayState | None = visit().get("replay state")
    if state is None or state.files is not files or state.inputs.per_file != per_file:
        state = visit()["replay state"] = ReplayState(files, Inputs(apart, per_file))
    return state


def _read(state: ReplayState, settings: Settings) -> list[Recording]:
    monitor, first = settings.monitors[0], state.files[0]
    with st.container():
        if not state.started and looks_like_baskets(first, monitor.fields):
            notice(f"{first.name} seems to hold a basket of items a line, rather than readings.")
            if st.button("Find its rules", type="primary"):
                hold(TABLE, [first])
                follow(address("tables", job="Rules"))
        return run_job("Reading", partial(state.inputs.recordings, monitor, n_jobs=1))


def _tuned(state: ReplayState, settings: Settings) -> Settings:
    """The settings, at the sensitivity that the viewer sets or a budget gives."""
    heading("Tune", level=2)
    slider, search = st.columns([3, 2], gap="large", vertical_alignment="bottom")
    with search.container(horizontal=True, vertical_alignment="bottom"):
        title = "Or set a budget: alerts a day"
        budget = kept(st.number_input, title, 0.0, value=1.0, format="%g")
        asked = st.button("Find the sensitivity")
    below = st.container()
    with below:
        told_cancelled(_TUNING)
        if asked:
            work = partial(tune, state.inputs, settings, budget=budget, n_jobs=1)
            tuning = run_job(_TUNING, lambda progress: work(progress=progress))
            found = st.session_state[key_of(_SENSITIVITY)] = round(tuning.chosen.sensitivity, 2)
            true_of = choose_settings(settings, sensitivity=found), budget
            state.advice = true_of, " ".join(tuning.verdict())
    sensitivity = round(kept(slider.slider, _SENSITIVITY, 0.0, 1.0, Resolved.sensitivity, 0.01), 2)
    settings = choose_settings(settings, sensitivity=sensitivity)
    if state.advice[0] == (settings, budget) and state.advice[1]:
        with below:
            notice(state.advice[1])
    return settings


def _run(state: ReplayState, settings: Settings) -> Replay:
    earlier = state.result
    with st.container():
        if earlier is not None and earlier.settings == settings:
            return earlier
        work = partial(replay, state.inputs, settings, n_jobs=1)
        result = run_job("Replaying", lambda progress: work(progress=progress))
    state.result, state.change = result, ""
    if earlier is not None and earlier.settings.monitors[0].fields == settings.monitors[0].fields:
        more = len(result.alert_list) - len(earlier.alert_list)
        difference = f"{abs(more):,} {'more' if more > 0 else 'fewer'}" if more else "None"
        state.change = f"{difference} since {earlier.settings.monitors[0].sensitivity:g}"
    return result
