"""One small sample, in the forms that people save, is read as the same numbers or refused with a cause."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

import elahpc
from elahpc.errors import InputError

ROWS = 40
FRAME = elahpc.design({"span": (-5, 5), "load": (1000, 9000), "gap": (0, 1)}, ROWS).drop(columns="id")
FRAME["y"] = np.exp(FRAME["span"] / 2) * FRAME["load"] - 3000 * FRAME["gap"]
FRAME = FRAME.round(4)
VARIABLES = ["span", "load", "gap"]
CSV = FRAME.to_csv(index=False)
HEADER, *LINES = CSV.splitlines()
RANDOM = np.random.default_rng(0)


def assert_is_the_sample(found):
    np.testing.assert_allclose(np.column_stack([found.x, found.y]), FRAME, rtol=1e-14)


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def text(*lines):
    return "\n".join(lines) + "\n"


def workbook(**sheets):
    with pd.ExcelWriter(buffer := io.BytesIO()) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False)
    return buffer.getvalue()


def spelled(spell):
    return FRAME.map(spell).to_csv(index=False, sep=";")


def with_cell(column, row, cell):
    frame = FRAME.astype(object)
    frame.loc[row, column] = cell
    return frame


FORMS = {
    "plain": lambda: CSV,
    "tabs": lambda: FRAME.to_csv(index=False, sep="\t"),
    "bars": lambda: FRAME.to_csv(index=False, sep="|"),
    "aligned with spaces": lambda: FRAME.to_string(index=False),
    "printed with its index": lambda: FRAME.to_string(),
    "spaces after commas": lambda: CSV.replace(",", ", "),
    "semicolons and decimal commas": lambda: FRAME.to_csv(index=False, sep=";", decimal=","),
    "tabs and decimal commas": lambda: FRAME.to_csv(index=False, sep="\t", decimal=","),
    "quoted decimal commas": lambda: FRAME.to_csv(index=False, decimal=","),
    "decimal commas, no header": lambda: FRAME.to_csv(index=False, sep=";", decimal=",", header=False),
    "thousands": lambda: FRAME.map("{:,.4f}".format).to_csv(index=False),
    "German thousands": lambda: spelled(lambda value: f"{value:_.4f}".replace(".", ",").replace("_", ".")),
    "French thousands": lambda: spelled(
        lambda value: f"{value:_.4f}".replace(".", ",").replace("_", "\u202f")
    ),
    "Fortran exponents": lambda: spelled(lambda value: f"{value:.12E}".replace("E", "D")),
    "true minus signs": lambda: CSV.replace("-", "−"),
    "negatives in brackets": lambda: spelled(lambda value: f"({-value})" if value < 0 else value),
    "trailing minus": lambda: spelled(lambda value: f"{-value}-" if value < 0 else value),
    "units in cells": lambda: FRAME.assign(load=FRAME["load"].map("{} kN".format)),
    "per cent": lambda: FRAME.assign(gap=FRAME["gap"].map("{:.2%}".format)),
    "NumPy's repr": lambda: spelled("np.float64({})".format),
    "byte order mark and CRLF": lambda: "\ufeff" + CSV.replace("\n", "\r\n"),
    "CR alone": lambda: CSV.replace("\n", "\r"),
    "UTF-16": lambda: FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "Windows-1252": lambda: CSV.replace("span", "Höhe [°]").encode("cp1252"),
    "Excel's sep line": lambda: "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "blank rows": lambda: text("", HEADER, ",,,", *LINES[:9], "", *LINES[9:], ",,,", ""),
    "trailing separators": lambda: CSV.replace("\n", ",\n"),
    "a title": lambda: text("Wing study, March 2024,,", "", HEADER, *LINES),
    "settings above": lambda: text("seed,1", "rows,40", "", HEADER, *LINES),
    "a row of units": lambda: text(HEADER, "[m],[kN],[mm],[EUR]", *LINES),
    "a header of two rows": lambda: text("Inputs,,,Output", HEADER, *LINES),
    "labels that begin with #": lambda: FRAME.set_axis([f"#{10 + row}" for row in range(ROWS)]).to_csv(),
    "a note on some rows": lambda: FRAME.assign(note=["odd", ""] * 20).to_csv(index=False, sep=" "),
    "comments": lambda: text("# made by run.py, version 2", HEADER, *LINES[:5], "# restarted", *LINES[5:]),
    "two files joined": lambda: text(HEADER, *LINES[:20], HEADER, *LINES[20:]),
    "a footer": lambda: text(HEADER, *LINES, "", "Exported on 3 March"),
    "a row of means": lambda: pd.concat([FRAME, FRAME.mean().to_frame().T]),
    "labelled totals": lambda: pd.concat([FRAME, FRAME.agg(["min", "max"])]).to_csv(),
    "no header": lambda: text(*LINES),
    "no header, with an index": lambda: FRAME.to_csv(header=False),
    "no header, result first": lambda: FRAME[["y", *VARIABLES]].to_csv(index=False, header=False),
    "upper case": lambda: CSV.upper(),
    "result first": lambda: FRAME[["y", *VARIABLES]],
    "result by another name": lambda: CSV.replace(",y", ",Objective Value"),
    "result without a telling name": lambda: CSV.replace(",y", ",drag"),
    "x, y, z and height": lambda: text("x,y,z,height", *LINES),
    "an index without a heading, last": lambda: FRAME.assign(**{"": FRAME.index}),
    "pandas' index": lambda: FRAME.to_csv(),
    "pandas' numbered header": lambda: pd.DataFrame(FRAME.to_numpy()).to_csv(),
    "R's row names": lambda: FRAME.set_axis(range(1, ROWS + 1)).to_csv(sep=" ", index_label=False),
    "savetxt": lambda: saved(lambda file: np.savetxt(file, FRAME, header="span load gap y")),
    "gzip": lambda: gzip.compress(CSV.encode()),
    "Excel": lambda: workbook(Notes=pd.DataFrame({"about": ["a wing"]}), Runs=FRAME),
    "Excel, offset": lambda: saved(lambda file: FRAME.to_excel(file, startrow=3, startcol=2)),
    "Excel, numbers as text": lambda: workbook(Runs=FRAME.astype(str)),
    "Parquet": lambda: saved(FRAME.to_parquet),
    "npy": lambda: saved(lambda file: np.save(file, FRAME.to_numpy())),
    "npy of records": lambda: saved(lambda file: np.save(file, FRAME.to_records(index=False))),
    "MATLAB": lambda: saved(lambda file: savemat(file, {"runs": FRAME.to_numpy(), "seed": 3})),
    "MATLAB vectors": lambda: saved(lambda file: savemat(file, FRAME.to_dict("list"), do_compression=True)),
    "npz": lambda: saved(lambda file: np.savez(file, X=FRAME[VARIABLES], y=FRAME["y"], seed=3)),
    "npz without names": lambda: saved(lambda file: np.savez(file, FRAME[VARIABLES], FRAME["y"])),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_numbers(read, form):
    found = read(FORMS[form]())
    assert_is_the_sample(found)
    assert not found.doubts


@settings(max_examples=40)
@given(
    style=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), (" ", ".")]),
    title=st.sampled_from(["", "Runs of 2024\n", "Runs, second try\n\n"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    header=st.booleans(),
    index=st.booleans(),
    quoting=st.sampled_from([0, 1]),
)
def test_forms_combine(read, style, title, ending, encoding, header, index, quoting):
    frame = FRAME.rename_axis("run")
    body = frame.to_csv(sep=style[0], decimal=style[1], header=header, index=index, quoting=quoting)
    assert_is_the_sample(read((title + body).replace("\n", ending).encode(encoding)))


BOOKKEEPING = {
    "Nr": np.arange(1, ROWS + 1),
    "k": RANDOM.permutation(ROWS),
    "job_id": RANDOM.choice(10**6, ROWS, replace=False),
    "batch": 1000 + np.cumsum(RANDOM.integers(1, 9, ROWS)),
    "when": pd.date_range("2024-03-01", periods=ROWS, freq="97min").astype(str),
    "t": 1.7e9 + RANDOM.random(ROWS) * 1e5,
    "wall_time": RANDOM.lognormal(size=ROWS),
    "mach": np.full(ROWS, 0.8),
    "operator": RANDOM.choice(["north", "south"], ROWS),
}


@pytest.mark.parametrize("name", BOOKKEEPING)
@pytest.mark.parametrize("place", [0, 4])
def test_a_column_that_keeps_the_books_is_left_out_by_name(read, name, place):
    frame = FRAME.copy()
    frame.insert(place, name, BOOKKEEPING[name])
    found = read(frame)
    assert_is_the_sample(found)
    assert f"Left out: {name} (" in found.remarks[-1]


@pytest.mark.parametrize(
    "column",
    [
        RANDOM.permutation(ROWS),
        np.cumsum(RANDOM.random(ROWS)),
        2 * FRAME["y"],
        ["n/k", "tbc", 1, "old"] * 10,
    ],
)
def test_a_column_that_may_or_may_not_be_a_variable_gets_a_warning(read, column):
    assert read(FRAME.assign(q=column)).doubts[0].startswith("q is")


@pytest.mark.parametrize("name", ["time", "start_time", "cost", "seed", "rank", "x"])
def test_a_designs_variable_is_kept_whatever_its_name(read, name):
    assert_is_the_sample(read(FRAME.rename(columns={"gap": name})))


def test_an_optuna_export_gives_its_parameters_and_finished_trials(read):
    trials = pd.DataFrame({"number": range(ROWS), "value": FRAME["y"], "datetime_start": BOOKKEEPING["when"]})
    trials["duration"] = pd.to_timedelta(RANDOM.random(ROWS), "s")
    trials = trials.join(FRAME[VARIABLES].add_prefix("params_"))
    trials = trials.assign(params_solver=BOOKKEEPING["operator"], user_attrs_mass=RANDOM.random(ROWS))
    trials["state"] = ["PRUNED", "FAIL", "RUNNING", *["COMPLETE"] * (ROWS - 3)]
    trials.loc[1:2, "value"] = np.nan
    found = read(trials.to_csv())
    np.testing.assert_array_equal(found.x.iloc[:, :3], FRAME[VARIABLES])
    np.testing.assert_array_equal(found.y, FRAME["y"].where(FRAME.index > 2))
    assert found.failures == {"state PRUNED": 1, "state FAIL": 1, "state RUNNING": 1}
    assert found.variables == {"params_solver": {"choices": ["north", "south"]}}
    assert list(read(trials, x=["span,gap"]).x) == ["params_span", "params_gap"]


@pytest.mark.parametrize(
    "cell", ["", "NaN", "inf", "-Inf", "#N/A", "#DIV/0!", "failed", "no mesh", "Error 3"]
)
@pytest.mark.parametrize("row", [0, 7, ROWS - 1])
@pytest.mark.parametrize("header", [True, False])
def test_a_failed_run_is_counted(read, cell, row, header):
    found = read(with_cell("y", row, cell).to_csv(index=False, header=header))
    np.testing.assert_array_equal(found.y, FRAME["y"].where(FRAME.index != row))
    assert found.failures == {cell or "empty": 1}


@pytest.mark.parametrize(
    ("status", "failed"),
    [
        *(
            (text, False)
            for text in ("NoError", "no_error", "error-free", "0 errors", "errors: 0", "not failed")
        ),
        *((text, True) for text in ("error", "10 errors", "error: 0.5 m off", "no mesh, aborted", "queued")),
    ],
)
def test_a_status_that_denies_a_failure_is_none(read, status, failed):
    found = read(FRAME.assign(status=[status, *["done"] * (ROWS - 1)]))
    assert found.y.count() == ROWS - failed


@pytest.mark.parametrize("separator", " ,\t")
@pytest.mark.parametrize("lost", range(4))
def test_a_row_that_lost_a_field_is_left_out(read, separator, lost):
    rows = [[*line.split(","), "7.5", "fine"] for line in LINES]
    del rows[6][lost]
    lines = [separator.join(row) for row in [[*FRAME, "secs", "note"], *rows]]
    found = read(text(*lines), x=VARIABLES)
    np.testing.assert_array_equal(found.y, FRAME["y"].where(FRAME.index != 6))
    assert "so left out: line 8" in " ".join(found.remarks)


def test_rows_that_are_struck_out_stay_comments_however_many(read):
    found = read(text(HEADER, *(f"#{line}" for line in LINES[:30]), *LINES[30:]))
    np.testing.assert_array_equal(found.y, FRAME["y"][30:])


def test_a_result_that_is_mostly_missing_is_still_the_result(read):
    found = read(FRAME.assign(y=FRAME["y"].where(FRAME.index < 3)))
    assert (found.y.name, found.y.count(), found.failures) == ("y", 3, {"empty": ROWS - 3})


@pytest.mark.parametrize(
    ("reading", "x", "y"),
    [
        ({"y": ["SPAN"], "x": ["load", "gap"]}, ["load", "gap"], "span"),
        ({"y": ["4"], "x": ["3,1"]}, ["gap", "span"], "y"),
        ({"x": ["*a*"]}, VARIABLES, "y"),
    ],
)
def test_columns_are_named_in_any_case_by_place_or_by_pattern(read, reading, x, y):
    found = read(CSV, **reading)
    assert (list(found.x), found.y.name) == (x, y)


AMBIGUOUS = text("a;b;y", *(f"{row % 7};1,{100 + 170 * row % 890};{row * row % 31}" for row in range(ROWS)))
REFUSED = {
    "the file is empty": lambda: "",
    "no rows of numbers": lambda: HEADER,
    "Name it with --y.*span, load, gap, lift, drag": lambda: FRAME.assign(drag=FRAME["y"] ** 2).rename(
        columns={"y": "lift"}
    ),
    "'1.2.3' on line 7 is not a number": lambda: with_cell("span", 5, "1.2.3"),
    "'12O.5' on line 7 is not a number": lambda: with_cell("y", 5, "12O.5"),
    "'1.5 k' on line 7 differ in their unit": lambda: with_cell("load", 5, "1.5 k"),
    "line 2 has 8 fields.*decimal commas": lambda: CSV.replace(".", ","),
    "'1,100' on line 2 can be read in two ways": lambda: AMBIGUOUS,
    "line 4 has a quote that is not closed": lambda: text(HEADER, *LINES[:2], '"' + LINES[2], *LINES[3:]),
    "no variables beside the result": lambda: FRAME[["y"]].reset_index(),
    "found one column": lambda: FRAME[["y"]],
    "JSON": lambda: FRAME.to_json(orient="records"),
    "binary data": lambda: bytes(range(256)) * 9,
    "damaged": lambda: saved(FRAME.to_parquet)[:900],
    "not read: Object arrays": lambda: saved(lambda file: np.save(file, np.array([{}], dtype=object))),
    "'A', 'B' all hold numbers; name one with --sheet": lambda: workbook(A=FRAME, B=FRAME),
    "limit of 2,000 columns": lambda: text(*[",".join(["1.5"] * 2001)] * 3),
    "limit of 1,000,000 lines": lambda: "1,2\n" * 1_000_001,
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_file_that_is_wrong_or_ambiguous_is_refused_with_the_cause(read, message):
    with pytest.raises(InputError, match=message):
        read(REFUSED[message]())


def test_too_many_cells_are_refused_before_the_rows_are_split(read, monkeypatch):
    monkeypatch.setattr("elahpc.files.read.layouts.text.sheet_from_rows", None)
    with pytest.raises(InputError, match="limit of 10,000,000 fields"):
        read(("1," * 99 + "1\n") * 100_001)


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ({"y": ["lift"]}, "--y 'lift' is not a column; the columns are span, load, gap, y, kind"),
        ({"x": ["kind"]}, "kind holds text.*--categorical"),
        ({"x": ["span"], "y": ["span"]}, "cannot be a variable and also"),
    ],
)
def test_a_wrong_column_is_explained(read, reading, message):
    with pytest.raises(InputError, match=message):
        read(FRAME.assign(kind=BOOKKEEPING["operator"]), **reading)


def test_options_settle_what_the_file_leaves_open(read):
    assert [read(AMBIGUOUS, decimal=mark).x["b"][0] for mark in ",."] == [1.1, 1100]
    assert_is_the_sample(read(workbook(A=FRAME * 2, B=FRAME), sheet="b"))
