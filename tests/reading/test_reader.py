import gzip
import io
import math

import pandas as pd
import pytest

from iwstats.reading import content as limits
from iwstats.reading.validation_set import Wanted, read_validation_set
from iwstats.reading.weights import WeightColumn

PLAIN = "loss,weight\n0.5,2\n-1.25,1500.5\n"


def read(content, decimal=None, bounds=None, losses=(), **weight):
    content = content.encode() if isinstance(content, str) else content
    wanted = Wanted(losses, WeightColumn(**weight), decimal=decimal, bounds=bounds)
    return read_validation_set(io.BytesIO(content), wanted)


def parquet(**columns):
    return pd.DataFrame(columns).to_parquet()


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
        PLAIN + "# done\n#rows, 2, kept\n# by Ann, today\n",
        "# made by run 3\nloss,weight\n0.5,2\n# second batch\n-1.25,1500.5\n",
        "order,loss,weight\n#1,0.5,2\n#2,-1.25,1500.5\n# done\n",
        f"loss,weight,text\n0.5,2,{'x' * 140_000}\n-1.25,1500.5,\n",
        f'loss,weight,text\n0.5,2,"{"x," * 140_000}"\n-1.25,1500.5,\n',
        'film\tloss\tweight\n"Great" film\t0.5\t2\nB\t-1.25\t1500.5\n',
        'film\tloss\tweight\n"Great film\t0.5\t2\n12"\t-1.25\t1500.5\n',
        'film,loss,weight\n"Great" film,0.5,2\n\n12" single,-1.25,1500.5\n',
        '"patient\nid",loss,weight\n1,0.5,2\n2,-1.25,1500.5\n',
        'loss,weight,"free\r\ntext"\r\n0.5,2,a\r\n-1.25,1500.5,b\r\n',
        "grade,loss,weight\nAverage,0.5,2\nAverage,-1.25,1500.5\n",
        PLAIN + "\x1a",
        gzip.compress(PLAIN.encode("utf-16"), mtime=0),
        parquet(id=[[1], [2]], loss=[0.5, -1.25], weight=["2", "1500.5"]),
    ],
    ids=lambda content: repr(content[:60]),
)
def test_files_as_people_save_them(content):
    found = read(content)
    assert [list(loss) for loss in found.losses.values()] == [[0.5, -1.25]]
    assert (list(found.weights), found.log) == ([2, 1500.5], False)


@pytest.mark.parametrize("rows", [1, 2, 3000])
@pytest.mark.parametrize("name", ["coût", "Größe €", "pérdida", "é", "½°µ"])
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
    assert (found.log, found.weights.iloc[0]) == (True, -math.inf)
    found = read("a,A,weight,lw\n1,2,3,-4\n", losses=["A"], log_weight="LW")
    assert (found.losses["A"].iloc[0], found.weights.iloc[0], found.log) == (2, -4, True)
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
    assert read(f"loss{rows[0]}weight\n{rows[1:]}", decimal).weights.iloc[0] == weight


def test_lines_that_are_not_rows_are_reported():
    assert read("\n" + PLAIN).notes == []
    title, joined = read('Run 3\nloss,weight,note\n1,1,"a\nb, c, d"\n').notes
    assert "header is line 2" in title
    assert "line break: 1 in all, the first on line 3" in joined
    assert "first on line 4" in read(PLAIN + "# done\n").notes[0]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("Title\n\nloss,weight\n\n1,1\n,2\n", "line 6, column 'loss': the cell is empty"),
        ('loss,weight,x\n1,1,"a\nb"\n1,-2,c\n', "line 4, column 'weight': .* not negative"),
        (PLAIN + "n/a,1\n", "line 4, column 'loss': 'n/a' is not a number"),
        (PLAIN + "1_0,1\n", "line 4, column 'loss': '1_0' is not a number"),
        (PLAIN + "nan,1\n", "line 4, column 'loss': 'nan' is not a number"),
        (PLAIN + "inf,1\n", "line 4, column 'loss': a loss must be finite"),
        (PLAIN + "#N/A,#DIV/0!\n", "line 4, column 'loss': '#N/A' is not a number"),
        ('loss,weight,a,b\n1,1,x,y\n1,1,"x,y"\n', "line 3, column 'b': the cell is missing"),
        (PLAIN + "1,1e999\n", "line 4, column 'weight': a weight must be finite"),
        (PLAIN + "1\n", "line 4, column 'weight': the cell is missing"),
        ('size,loss,weight\n5",6",1,1\n', "line 2 has 4 cells"),
        ('film,loss,weight\n"Up,1,1\n\n12",2,2\n', "quotes join lines 2 to 4"),
        (PLAIN + "0,5,1\n", "line 4 has 3 cells"),
        (PLAIN + '1,"2\n3,4\n', "line 4 opens a quote"),
        (PLAIN + '1,"1,234"\n', "line 4, column 'weight': '1,234' may be a fraction or thousands"),
        ("loss;weight\n1;1.234\n", "line 2, .* may be a fraction or thousands"),
        ("loss;weight\n0.5;1\n0,5;1\n", "line 3, .* another decimal mark than line 2"),
        ("id,loss,weight\n1,1,1\nTotal,1,1\n", "line 3 is labelled 'Total'"),
        ("loss,log_weight\n1,inf\n", "line 2, column 'log_weight'"),
        ("loss,weight,log_weight\n1,1,0\n", "columns 2 .* and 3 .* both fit"),
        ("loss,Loss,weight\n1,1,0\n", "columns 1 .* and 2 .* both fit"),
        ("loss;w\n1;1\n", "no column is named 'weight'; line 1 has 'loss', 'w'"),
        ("val_loss,weight\n1,1\n", "no column is named 'loss'"),
        ("loss,weight\n", "no rows"),
        ("", "empty"),
        (PLAIN.encode("utf-16-le"), "save it in UTF-8"),
        (b"PK\3\4\24\0\0\0\10\0\xff\xd8\xd8", "xlsx workbook"),
        ('{"loss": 1, "weight": 2}\n', "JSON"),
        ('[\n {"loss": 1, "weight": 2}]', "JSON"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "gzip file is damaged"),
        (parquet(loss=[1], weight=[1])[:-9], "Parquet file is damaged"),
        (parquet(loss=[1, None], weight=[1, 1]), "row 2, column 'loss': the cell is empty"),
        (parquet(error=[1], weight=[1]), "no column is named 'loss'"),
    ],
    ids=lambda value: repr(value[:60]),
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
        ({"weight": "a", "log_weight": "b"}, "only one of"),
    ],
)
def test_options_that_do_not_fit_the_file_are_refused(options, words):
    with pytest.raises(ValueError, match=words):
        read(PLAIN, **options)


@pytest.mark.parametrize(("limit", "size"), [("MAX_BYTES", len(PLAIN)), ("MAX_LINES", 3)])
def test_a_file_past_a_limit_is_refused_before_it_is_parsed(limit, size, monkeypatch):
    monkeypatch.setattr(limits, limit, size)
    assert len(read(PLAIN).weights) == 2
    longer = (PLAIN + "1,1\n" * 99).encode()
    for content in (longer, gzip.compress(longer), parquet(loss=[1] * 4, weight=1)):
        with pytest.raises(ValueError, match="limited to"):
            read(content)


@pytest.mark.parametrize("cells", [("True", "False"), ("TRUE", "false"), (" true ", "0")])
def test_true_and_false_are_losses_of_one_and_zero(cells):
    assert list(read("loss,weight\n{},1\n{},1\n".format(*cells)).losses["loss"]) == [1, 0]


def test_every_digit_of_a_tiny_weight_counts():
    assert list(read("loss,weight\n1,0.000000000000000000000123\n").weights) == [1.23e-22]


@pytest.mark.parametrize(
    ("last", "words"), [("1,234", "may be a fraction"), ("0,5", "another decimal mark")]
)
def test_a_late_cell_is_held_to_the_same_mark(last, words):
    with pytest.raises(ValueError, match=f"line 3002, .* {words}"):
        read("loss\tweight\n" + "0.5\t1\n" * 3000 + f"1\t{last}\n")


@pytest.mark.parametrize(
    "names",
    [
        "log_loss,zero_one_loss",
        "Hinge Loss,Squared Loss",
        "LogLoss,BrierLoss",
        "loss_mse,loss_mae",
        "ridge_log_loss,ridge_hinge_loss",
        "log_loss,tree_loss",
        "train_loss,val_loss",
    ],
)
def test_different_losses_are_not_compared_as_models(names):
    with pytest.raises(ValueError, match="which is the loss"):
        read(f"{names},weight\n1,2,1\n")


@pytest.mark.parametrize(
    "names",
    [
        "log_loss",
        "logloss",
        "ridge_loss,tree_loss",
        "ridge_log_loss,tree_log_loss",
        "loss_0.1,loss_0.2",
        "catalog_loss,blog_loss",
    ],
)
def test_the_losses_of_models_are_found(names):
    row = "1," * len(names.split(","))
    assert list(read(f"{names},weight\n{row}1\n").losses) == names.split(",")


def test_a_propensity_gives_the_inverse_weight():
    assert list(read("loss,p\n1,0.5\n1,0.25\n", propensity="p").weights) == [2, 4]
    for cell in ("0", "1.5"):
        with pytest.raises(ValueError, match="line 2, column 'p': a propensity must be above 0"):
            read(f"loss,p\n1,{cell}\n", propensity="p")


@pytest.mark.parametrize("name", ["propensity", "Propensity Score", "pscore", "selection_prob"])
def test_a_propensity_is_not_taken_for_a_weight(name):
    with pytest.raises(ValueError, match="--propensity"):
        read(f"loss,{name}\n1,0.5\n", weight=name)
    with pytest.raises(ValueError, match="--propensity"):
        read(f"loss,log_{name}\n1,-0.5\n", log_weight=f"log_{name}")
    assert list(read(f"loss,inverse {name}\n1,0.5\n", weight=f"inverse {name}").weights) == [0.5]
