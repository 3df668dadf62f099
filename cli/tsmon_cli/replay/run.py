"""`tsmon replay`: an export in, a short list of incidents out."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

import tsmon
from tsmon.errors import InputError
from tsmon_cli import console
from tsmon_cli.option_groups import option
from tsmon_cli.outputs import check_outputs, check_page_name
from tsmon_cli.reading import reading_options
from tsmon_cli.replay import options

if TYPE_CHECKING:
    from tsmon.offline.analysis.result import Replay
    from tsmon.offline.replay import ReplayPlan

commands = typer.Typer()


@commands.command()
@reading_options
def replay(
    given: options.ReplayOptions,
    config: options.ConfigFile = None,
    incidents: Path | None = option("OUT", "Write every incident: .csv, .jsonl or .parquet.", None),
    alerts: Path | None = option("OUT", "Write every alert.", None),
    scores: Path | None = option("OUT", "Write a score for each reading.", None),
    report: Path | None = option("OUT.html", "Write a page with charts.", None),
    store: str | None = option("URL", "Load the history for `tsmon run` to go on from.", None),
    verdicts: str | None = option("URL", "Apply this store's verdicts and names.", None),
    sensitivity: float | None = option(
        "X", "From 0 (quiet) to 1; 0.5 by default.", None, min=0, max=1
    ),
    preset: str | None = option("NAME", "default, or light for very many series.", None),
    hindsight: bool = option(
        "--hindsight", "Score by later readings too, and list the oddest.", False
    ),
    limit: options.Limit = 20,
) -> None:
    """Find the incidents in files, a Kafka topic, Prometheus or a store's history."""
    given.check()
    if store and (hindsight or given.cluster):
        raise InputError(
            "--store learns as the service does, so it takes no --hindsight or --dask."
        )
    check_page_name("--report", report)

    from tsmon.io import writer
    from tsmon.offline.analysis import summary
    from tsmon.offline.head_start import head_start
    from tsmon_cli.replay.output import show_evaluations, show_incidents

    console.announce_compiling()
    settings = given.settings(config, sensitivity=sensitivity, preset=preset)
    inputs = given.inputs(settings)
    wanted = incidents, alerts, scores, report
    check_outputs([*options.files_read(inputs, settings), config, given.labels], *wanted)

    if store:
        from tsmon_streams.history import with_stored_scales

        settings = with_stored_scales(store, settings)

    # No output takes its place until all of them are whole.
    with ExitStack() as outputs:
        incident_file = outputs.enter_context(writer.TableWriter(incidents)) if incidents else None
        alert_file = outputs.enter_context(writer.TableWriter(alerts)) if alerts else None
        score_file = outputs.enter_context(writer.TableWriter(scores)) if scores else None
        report_file = outputs.enter_context(writer.draft(report)) if report else None
        with head_start(settings, given.jobs):
            plan = given.plan(inputs, settings, hindsight, verdicts)
            console.say("\n".join(summary.inferred_lines(plan.recordings)))
        result = _play(plan, score_file, bool(report), store, given.cluster)
        if incident_file:
            incident_file.write(result.incident_frame)
        if alert_file:
            alert_file.write(result.alerts)
        if report_file:
            from tsmon_reports.replay import report_page

            report_file.write(report_page(result).html().encode(errors="replace"))

    console.say("\n".join(summary.quality_lines(result)))
    console.say(f"\n{summary.headline(result.incidents)}.")
    where = "Add --incidents OUT.csv for all, or --report OUT.html."
    show_incidents(result.incidents, limit, f"All are in {incidents}." if incidents else where)
    if result.peaks and limit:
        console.say("\nThe oddest stretches in hindsight:")
        console.show_table(*summary.peak_table(result, limit))
    show_evaluations(result)
    if written := [str(path) for path in wanted if path]:
        console.say(f"\nWrote {', '.join(written)}.")
    if store:
        names = " and ".join(repr(each.name) for each in settings.monitors)
        console.say(f"\nLoaded into the store. `tsmon run` carries on from it for monitor {names}.")


def _play(
    plan: "ReplayPlan",
    score_file: "tsmon.io.TableWriter | None",
    keep_points: bool,
    store: str | None,
    cluster: str | None,
) -> "Replay":
    from tsmon.engine.processor import Outcome, Points
    from tsmon.offline.execution.jobs import Job

    open_processor = None
    if store:
        from tsmon_streams.history import loading

        open_processor = partial(loading, store)
    write_scores = None
    if score_file:
        from tsmon.offline.analysis.frames import ScoreColumns

        columns = ScoreColumns.for_replay(plan.settings, plan.recordings)

        def write_scores(job: Job, points: Points) -> None:
            score_file.write(columns.frame(points, job.monitor.name))

    with console.progress("Replaying") as advance:
        result = plan.run(
            keep_points=keep_points,
            on_points=write_scores,
            open_processor=open_processor,
            cluster=cluster,
            progress=advance,
        )
    if score_file and not any(run.output.fates.any() for run in result.runs):
        score_file.write(columns.frame(Outcome().points, ""))  # the header, at least
    return result
