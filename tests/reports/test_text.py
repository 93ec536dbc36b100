from affetto.reports.text import tabulate


def test_a_table_leaves_out_what_its_rows_lack_and_keeps_names_as_text():
    columns = {"model": "{model}", "range": "{low:.1f}-{high:.1f}", "p": "{p:p}", "R2": "{r2:.2f}"}
    rows = [{"model": "{low}", "low": 0, "high": 0.5, "p": 1e-5, "r2": None}, {"model": "b", "low": 0.1, "p": 0.25}]
    assert tabulate(columns, rows, footer=[{"model": "baseline", "r2": 0.0}]) == [
        ["model", "range", "p"],
        ["{low}", "0.0-0.5", "<0.001"],
        ["b", "", "0.250"],
        ["baseline", "", ""],
    ]
