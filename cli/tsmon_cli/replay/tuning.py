"""`tsmon compare` and `tsmon tune`: what would have fired with other settings."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tsmon.errors import InputError
from tsmon_cli.reading import reading_options
from tsmon_cli.replay import options as shared

if TYPE_CHECKING:
    from tsmon.io.fields import Fields
    from tsmon.offline.inputs.labels import GroundTruth

commands = typer.Typer()


@commands.command()
@reading_options
def compare(
    fields: "Fields",
    files: shared.Files = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The first settings; or else the defaults.")
    ] = None,
    against: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The second settings; or else the first.")
    ] = None,
    sensitivity: Annotated[
        float | None, typer.Option(metavar="X", min=0, max=1, help="The second's sensitivity.")
    ] = None,
    preset: Annotated[str | None, typer.Option(metavar="NAME", help="The second's preset.")] = None,
    labels: shared.LabelFile = None,
    output: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write the alerts that only one raised.")
    ] = None,
    per_file: shared.PerFile = False,
    monitor: shared.MonitorName = None,
    from_kafka: shared.FromKafka = False,
    from_store: shared.FromStore = None,
    since: shared.Since = None,
    until: shared.Until = None,
    jobs: shared.Jobs = None,
    cluster: shared.Cluster = None,
    limit: shared.Limit = 20,
) -> None:
    """Replay two settings on the same data, and list what only one of them raised."""
    origin = shared.Origin(files, from_kafka, from_store, since, until, per_file)
    if (against, sensitivity, preset) == (None, None, None):
        raise InputError("Say what to compare with: --against FILE, --sensitivity or --preset.")

    from tsmon.io.writer import TableWriter
    from tsmon.offline import comparison
    from tsmon.offline.analysis.frames import alerts_frame
    from tsmon.offline.overrides import choose_settings
    from tsmon.offline.replay import ReplayPlan
    from tsmon_cli import console
    from tsmon_cli.replay.tuning_output import show_comparison

    console.announce_compiling()
    first = choose_settings(origin.config(config), monitor=monitor, fields=fields)
    second = choose_settings(
        against or first, monitor=monitor, sensitivity=sensitivity, preset=preset, fields=fields
    )
    inputs = origin.inputs(first)
    results = []
    for settings in (first, second):
        shared.protect_inputs([output], inputs, settings, config, against, labels)
    with TableWriter(output) if output else nullcontext() as writer:
        for name, settings in (("first", first), ("second", second)):
            with console.progress("Reading") as advance:
                plan = ReplayPlan(inputs, settings, labels=labels, n_jobs=jobs, progress=advance)
            with console.progress(f"Replaying the {name}") as advance:
                results.append(plan.run(keep_points=False, cluster=cluster, progress=advance))
        found = comparison.compare(results[0].incidents, results[1].incidents)
        if writer:
            sides = ["first"] * len(found.only_first) + ["second"] * len(found.only_second)
            writer.write(alerts_frame(found.only_first + found.only_second).assign(only_in=sides))

    changes = {"sensitivity": sensitivity, "preset": preset}
    changed = "".join(f", {key} {value}" for key, value in changes.items() if value is not None)
    names = str(config or "the defaults"), f"{against or config or 'the defaults'}{changed}"
    show_comparison(names, results, found, limit, output)


@commands.command()
@reading_options
def tune(
    fields: "Fields",
    files: shared.Files = None,
    config: shared.ConfigFile = None,
    budget: Annotated[
        float | None, typer.Option(metavar="N", min=0, help="The most alerts a day, in all series.")
    ] = None,
    labels: shared.LabelFile = None,
    verdicts: Annotated[
        str | None, typer.Option(metavar="URL", help="Fit the alerts marked true in this store.")
    ] = None,
    holdout: Annotated[
        float, typer.Option(metavar="SHARE", help="The latest part, kept back for the check.")
    ] = 0.3,
    output: Annotated[
        Path | None, typer.Option(metavar="OUT.toml", help="Write the tuned settings.")
    ] = None,
    per_file: shared.PerFile = False,
    monitor: shared.MonitorName = None,
    from_kafka: shared.FromKafka = False,
    from_store: shared.FromStore = None,
    since: shared.Since = None,
    until: shared.Until = None,
    jobs: shared.Jobs = None,
    cluster: shared.Cluster = None,
) -> None:
    """Choose the sensitivity for a budget of alerts, or for labels, and check it on later data."""
    if verdicts and not (files or from_kafka or from_store):
        from_store = verdicts
    origin = shared.Origin(files, from_kafka, from_store, since, until, per_file)
    if labels and verdicts:
        raise InputError("Give --labels or --verdicts, but not both.")
    if (budget, labels, verdicts) == (None, None, None):
        raise InputError("Say what to aim for: --budget N, --labels FILE or --verdicts URL.")

    from tsmon.io.writer import Draft
    from tsmon.offline import tuning
    from tsmon.offline.analysis import summary
    from tsmon.offline.overrides import choose_settings, edited_toml, settings_toml
    from tsmon_cli import console
    from tsmon_cli.replay.tuning_output import show_tuning

    console.announce_compiling()
    settings = choose_settings(origin.config(config), monitor=monitor, fields=fields)
    inputs = origin.inputs(settings)
    shared.protect_inputs([output], inputs, settings, config, labels)
    known = _stored_verdicts(verdicts, settings.monitors[0].name) if verdicts else labels
    with Draft(output) if output else nullcontext() as file:
        with console.progress("Tuning") as advance:
            found = tuning.tune(
                inputs,
                settings,
                budget=budget,
                labels=known,
                holdout=holdout,
                n_jobs=jobs,
                cluster=cluster,
                progress=advance,
            )
        if file:
            tuned = found.settings.monitors[0]
            file.write((edited_toml(config, tuned) if config else settings_toml(tuned)).encode())
    recordings = inputs.recordings(settings.monitors[0])
    console.say(
        "\n".join([*summary.inferred_lines(recordings), *summary.warning_lines(recordings)])
    )
    show_tuning(found, holdout)
    if output:
        console.say(f"Wrote {output}.")


def _stored_verdicts(url: str, monitor: str) -> "GroundTruth":
    from tsmon.offline.inputs.labels import GroundTruth
    from tsmon_streams.history import stored_verdicts

    return GroundTruth.from_verdicts(stored_verdicts(url, monitor))
