"""`besov validate`: how well a fit predicts measurements that it has not seen."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from besov.cli.console import reporting, say
from besov.cli.groups import OUTPUT, grouped, option
from besov.cli.inputs import Source, refuse_together
from besov.cli.model import Model
from besov.cli.paths import check_paths
from besov.cli.request import Quiet
from besov.errors import InputError

if TYPE_CHECKING:
    from besov.fields.validation import Validation
    from besov.io import Measurements

_HELD_OUT = "What to hold out"


@grouped
def validate(
    *,
    source: Source,
    folds: Annotated[
        int | None, option(_HELD_OUT, "K", "Each of K random folds in turn. By default each row in turn.")
    ] = None,
    blocks: Annotated[
        int | None,
        option(_HELD_OUT, "N", "Cut the sites into N compact blocks, and make the folds of those."),
    ] = None,
    test: Annotated[Path | None, option(_HELD_OUT, "FILE", "Another table with the same columns.")] = None,
    seed: Annotated[int, option(_HELD_OUT, "N", "Deal the folds another way.")] = 0,
    output: Annotated[
        Path | None, option(OUTPUT, "FILE", "Each measurement with its prediction.", "--output", "-o")
    ] = None,
    plot: Annotated[
        Path | None, option(OUTPUT, "PNG", "A figure of the predictions, their errors and the variogram.")
    ] = None,
    model: Model,
    quiet: Quiet = False,
) -> None:
    """Score a fit on measurements that it has not seen, and name the most suspicious rows.

    FILE is the table of measurements, not a saved field. The parameters are estimated once, from all of it.
    """
    refuse_together(test=test, folds=folds)
    refuse_together(test=test, blocks=blocks)
    for flag, count, least in ("--folds", folds, 2), ("--blocks", blocks, folds or 2), ("--seed", seed, 0):
        if count is not None and count < least:
            raise InputError(f"{flag} must be {least} or more, not {count}.")
    check_paths([*source.files, test], {"-o": output, "--plot": plot})
    with reporting(quiet):
        import pandas

        from besov import io
        from besov.cli.delivery import account, summary

        if output is not None:
            io.output_format(output)
        data = source.read()
        held_out = data if test is None else _read_test(test, source, data)
        field = model.fit(data)
        with io.naming_lines(held_out.path, held_out.lines):
            if test is None:
                validation = field.validate(folds=folds, blocks=blocks or False, rng=seed)
            else:
                covariates = pandas.DataFrame(held_out.covariates) if held_out.covariates else None
                validation = field.validate(
                    held_out.points, held_out.values, error_std=held_out.error_std, covariates=covariates
                )
        if output is not None:
            _write(output, validation, held_out)
        if plot is not None:
            from besov.plot.layout import save_png

            save_png(plot, validation.plot)
    # The scores are the result, so they are printed even with --quiet.
    say(f"{summary(field, ())}\n\n" * (not quiet) + validation.summary("line", held_out.lines))
    if (output or plot) and not quiet:
        say(account({}, [output, plot]))


def _read_test(path: Path, source: Source, data: "Measurements") -> "Measurements":
    # These three describe the main file only.
    reading = replace(source.reading, separator=None, header=None, sheet=None)
    test = replace(source, file=path, reading=reading).read()
    if repr(test.domain) != repr(data.domain) or test.labels.dates != data.labels.dates:
        raise InputError(
            f"The sites of {test.path} are given by {', '.join(test.labels.coordinates)}, unlike those of "
            f"{data.path}. Give both tables the same coordinates, and name them with --coords."
        )
    return test


def _write(path: Path, validation: "Validation", data: "Measurements") -> None:
    from besov import io
    from besov.io.results import distinct
    from besov.io.times import date_texts, to_dates

    table = validation.table()
    columns: dict[str, Any] = {"line": data.lines[validation.rows]}
    for index, title in enumerate(distinct(list(map(str, table)), ["line"])):
        column = table.iloc[:, index].to_numpy()
        is_date = data.labels.dates and index == data.points.shape[1] - 1
        columns[title] = date_texts(to_dates(column)) if is_date else column
    io.write_table(path, columns)
