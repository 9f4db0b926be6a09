import io
import math

import pytest

from iwstats.reading import reader as table
from iwstats.reading.header import Wanted

PLAIN = "loss,weight\n0.5,2\n-1.25,1500.5\n"


def read(content, decimal=None, bounds=None, **names):
    content = content.encode() if isinstance(content, str) else content
    return table.read_table(io.BytesIO(content), Wanted(**names), decimal=decimal, bounds=bounds)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.strip(),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", ",,\n"),
        PLAIN.replace("\n", "\n\n , \n"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace("-", "−"),
        "# " + PLAIN,
        "sep=,\n" + PLAIN,
        'Loss and weight; "draft\n\n' + PLAIN,
        ' Weight ,id, "LOSS"\n2,"a,b", 0.5\n"1,500.5",c,-125e-2\n',
        "loss;weight\n0,5;2\n-1,25;1.500,5\n",
        "loss;weight\n0,5;2\n-1,250;1\u202f500,5\n",
        'loss,weight\n"0,5",2\n"-1,25","1500,5"\n',
        ",loss,weight,loss_old\n0,0.5,2,x\n1,-1.25,1500.5,\n",
    ],
)
def test_files_as_people_save_them(content):
    found = read(content)
    assert [list(loss) for loss in found.losses.values()] == [[0.5, -1.25]]
    assert (list(found.weights), found.log) == ([2, 1500.5], False)


@pytest.mark.parametrize("rows", [1, 2, 3000])
@pytest.mark.parametrize("name", ["coût", "Größe €", "pérdida"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
def test_names_survive_every_encoding(encoding, name, rows):
    content = f"{name};weight\r\n" + "0,5;2\r\n" * rows
    assert list(read(content.encode(encoding), losses=[name]).losses[name]) == [0.5] * rows


@pytest.mark.parametrize("encoding", ["cp1250", "cp1251", "cp932", "gbk", "mac_roman"])
def test_other_columns_may_be_in_any_code_page(encoding):
    content = "place,loss,weight\n" + "ŤžЖук東京é,0.5,2\n" * 3
    assert list(read(content.encode(encoding, "ignore")).weights) == [2] * 3


def test_columns_are_found_by_name():
    found = read("Loss A,b_loss,Log Weight\n1,2,-inf\n")
    assert list(found.losses) == ["Loss A", "b_loss"]
    assert (found.log, found.weights[0]) == (True, -math.inf)
    found = read("a,A,weight,lw\n1,2,3,-4\n", losses=["A"], log_weight="LW")
    assert (found.losses["A"][0], found.weights[0], found.log) == (2, -4, True)
    assert list(read("cou\u0302t,weight\n1,2\n", losses=["Coût"]).losses) == ["cou\u0302t"]


@pytest.mark.parametrize(
    ("rows", "decimal", "weight"),
    [
        ("\t1\t1.234", None, 1.234),
        ("\t0,5\t1,234", None, 1.234),
        (";1;1,234", None, 1.234),
        (";0.5;1.234", None, 1.234),
        (";1;1.234", ".", 1.234),
        (";1;1.234", ",", 1234),
        ("\t0.5\t1,234", ".", 1234),
        ("\t1\t1,234,567", None, 1234567),
    ],
)
def test_the_decimal_mark_comes_from_the_file_or_the_option(rows, decimal, weight):
    assert read(f"loss{rows[0]}weight\n{rows[1:]}", decimal).weights[0] == weight


def test_lines_that_are_not_rows_are_reported():
    assert read("\n" + PLAIN).notes == []
    title, joined = read('Run 3\nloss,weight,note\n1,1,"a\n2,2,b"\n').notes
    assert "header is line 2" in title
    assert "lines 3 to 4" in joined


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("Title\n\nloss,weight\n\n1,1\n,2\n", "line 6, column 'loss': the cell is empty"),
        ('loss,weight,x\n1,1,"a\nb"\n1,-2,c\n', "line 4, column 'weight': .* not negative"),
        (PLAIN + "n/a,1\n", "line 4, column 'loss': 'n/a' is not a number"),
        (PLAIN + "1_0,1\n", "line 4, column 'loss': '1_0' is not a number"),
        (PLAIN + "nan,1\n", "line 4, column 'loss': a loss must be finite"),
        (PLAIN + "1,1e999\n", "line 4, column 'weight': a weight must be finite"),
        (PLAIN + "1\n", "line 4, column 'weight': the cell is missing"),
        (PLAIN + "0,5,1\n", "line 4 has 3 cells"),
        (PLAIN + '1,"2\n3,4\n', "line 4 is not valid CSV"),
        (PLAIN + '1,"1,234"\n', "line 4, column 'weight': '1,234' may be a fraction or thousands"),
        ("loss;weight\n1;1.234\n", "line 2, .* may be a fraction or thousands"),
        ("loss;weight\n0.5;1\n0,5;1\n", "line 3, .* another decimal mark than line 2"),
        ("id,loss,weight\n1,1,1\nTotal,1,1\n", "line 3 is labelled 'Total'"),
        ("loss,log_weight\n1,inf\n", "line 2, column 'log_weight'"),
        ("loss,weight,log_weight\n1,1,0\n", "columns 2 .* and 3 .* both fit"),
        ("loss,Loss,weight\n1,1,0\n", "columns 1 .* and 2 .* both fit"),
        ("loss;w\n1;1\n", "no column is named 'weight' .* line 1 has 'loss', 'w'"),
        ("val_loss,weight\n1,1\n", "no column is named 'loss'"),
        ("loss,weight\n", "no rows"),
        ("", "no header"),
        (PLAIN.encode("utf-16-le"), "save it as CSV in UTF-8"),
        (b"PK\3\4\24\0\0\0\10\0\xff\xd8\xd8", "not text"),
    ],
)
def test_a_refusal_names_the_cause(content, words):
    with pytest.raises(ValueError, match=words):
        read(content)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bounds": (0, 1)}, "line 3, column 'loss': a loss must lie within"),
        ({"decimal": ","}, "line 2, .* does not have the decimal mark"),
        ({"weight": "loss"}, "both a loss and the weight"),
        ({"weight": "a", "log_weight": "b"}, "not both"),
    ],
)
def test_options_that_do_not_fit_the_file_are_refused(options, words):
    with pytest.raises(ValueError, match=words):
        read(PLAIN, **options)


@pytest.mark.parametrize(("limit", "size"), [("MAX_BYTES", len(PLAIN)), ("MAX_LINES", 3)])
def test_a_file_past_a_limit_is_refused_before_it_is_parsed(limit, size, monkeypatch):
    monkeypatch.setattr(table, limit, size)
    assert len(read(PLAIN).weights) == 2
    with pytest.raises(ValueError, match="limited to"):
        read(PLAIN + "not a row\n")
