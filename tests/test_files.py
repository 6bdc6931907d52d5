"""Users' files: the ways people save them, and the promises made when writing them."""

import csv
import datetime
import gzip
import io
import json
import os
import random
import sys
import tracemalloc
import warnings
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from textnovelty.core.errors import DataWarning, InputError
from textnovelty.corpora import load_sample
from textnovelty.files import formats, reading, spreadsheets
from textnovelty.files.formats import read_chunks
from textnovelty.files.reading import read_texts, stream_texts
from textnovelty.files.writing import write_table
from textnovelty.text.examples import clean_examples

pytestmark = pytest.mark.filterwarnings("ignore::textnovelty.core.errors.DataWarning")

TEXTS = ['My café, "Zoë’s", flooded', "Charged twice; 20 € back", "Hail,\nthen rain", "NA", "007"]
LABELS = ["home", "billing", "home", "None", "null"]
ROWS = [[f"00{n}", *row] for n, row in enumerate(zip(TEXTS, LABELS, strict=True))]
RECORDS = [{"text": text, "label": label} for _, text, label in ROWS]
JSONL = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def as_csv(header=("id", "text", "label"), rows=ROWS, **options):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | options).writerows([header, *rows])
    return buffer.getvalue()


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def copied(source, target):
    write_table((chunk for chunk, _, _ in stream_texts(source)), target)
    return target


SAME = {
    "semicolons.csv": as_csv(delimiter=";"),
    "tabs.csv": as_csv(delimiter="\t"),
    "pipes.CSV": as_csv(delimiter="|"),
    "bom.csv": as_csv(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "unicode text.txt": as_csv(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "windows.csv": as_csv(delimiter=";", lineterminator="\r\n").encode("cp1252"),
    "mac.csv": as_csv(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "title.csv": "Inbox, March\n\n" + as_csv(delimiter=";"),
    "details.csv": "Exported,Monday,by the desk\nDescription,all of it,\n" + as_csv(),
    "sep.csv": "sep=;\n" + as_csv(delimiter=";"),
    "blanks.csv": as_csv(rows=[[], *ROWS[:2], [" "], *ROWS[2:], ["", "", ""], []]),
    "case.csv": as_csv(header=["ID", " Text ", "LABEL"]),
    "usual names.csv": as_csv(header=["", "Message", "Category"]),
    "spaces.csv": as_csv(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "trailing.csv": as_csv(rows=[[*row, "", ""] for row in ROWS]),
    "joined.csv": as_csv(rows=ROWS[:2]) + "\ufeff" + as_csv(rows=ROWS[2:]),
    "pasted.csv": as_csv().replace(" ", "\xa0"),
    "packed.CSV.gz": gzip.compress(as_csv(delimiter=";").encode("utf-16")),
    "packed.jsonl.gz": gzip.compress(JSONL.encode()),
    "plain.jsonl": JSONL,
    "windows.jsonl": (JSONL + " \n").replace("\n", "\r\n").encode("utf-16"),
    "lines.json": JSONL,
    "list.jsonl": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"count": 5, "data": RECORDS}),
    "pandas.json": pd.DataFrame(RECORDS).to_json(),
}


@pytest.mark.parametrize("name", SAME)
def test_the_ways_people_save_a_file_give_the_clean_result(save, name):
    assert read_texts(save(name, SAME[name])) == (TEXTS, LABELS)


REFUSED = {
    "empty.csv": ("", "is empty"),
    "empty.jsonl": ("\n", "is empty"),
    "slipped.csv": ("text,label\nHail,home\nHail, then rain,home\n", "Row 3 .* 3 cells"),
    "quote.csv": ('text,label\n"Hail,home\nRain,home\n', "unclosed quote"),
    "two texts.csv": ("body,comment,label\na,b,c\n", "--text.*'body', 'comment'"),
    "twice.csv": ("text,text,label\na,b,c\n", r"--text.*'text', 'text\.1'"),
    "no header.csv": ("".join(f"Hail hit roof {n},home\n" for n in range(9)) + "a,car\n", "header"),
    "no labels.txt": ("Hail hit my roof\nCharged twice\n", "has no labels"),
    "two labels.txt": ("__label__a Hail\n__label__a __label__b Rain\n", "row 2 .* one label"),
    "nested.jsonl": ('{"text": {"en": "Hail"}, "label": "a"}', "row 1 .* dict"),
    "cut.jsonl": (JSONL[:-9], "line 5"),
    "late.csv": (as_csv(rows=ROWS * 7000).encode() + b"9,caf\xe9,home\n", "--encoding"),
    "cut.csv.gz": (gzip.compress(as_csv().encode())[:-20], "Can't read"),
    "late quote.tsv": ("text\tlabel\n" + "a\tb\n" * 1500 + '"c\td\ne"\tf\n', "--quote none"),
    "long quote.tsv": ('text\tlabel\n"' + "a\tb\n" * 1500 + 'e"\tf\n', "--quote none"),
    "one.eml": ("Subject: Hail\n\nIt hit my roof\n", "raw mail"),
    "Inbox": ("From ann@example.org Mon Mar  4 09:00:00 2024\nSubject: Hail\n", "raw mail"),
    "cut.parquet": (b"PAR1", "Can't read"),
    "old.xls": (b"\xd0\xcf", "save it as .csv or .xlsx"),
    "long.csv": ("text,label\nHi,a\n" + "x" * 1_000_001 + ",b\n", "row 2 .* limit of 1,000,000"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_an_ambiguous_or_broken_file_gets_its_cause_named(save, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        read_texts(save(name, content))


def test_a_large_utf8_file_is_not_taken_for_another_encoding(save):
    for shift in range(3):  # wherever the sample of its start happens to end
        rows = [["x" * shift, "a"]] + [["保险" * 500, "b"]] * 400
        texts, _ = read_texts(save("big.csv", as_csv(["text", "label"], rows)))
        assert texts[-1] == "保险" * 500


def test_another_encoding_can_be_named(save):
    path = save("ru.csv", "text,label\nГрад побил крышу,дом\n".encode("cp1251"))
    assert read_texts(path, encoding="cp1251") == (["Град побил крышу"], ["дом"])


def test_choices_made_for_the_user_are_announced(save):
    rows = [[n, f"Der Hagel traf Dach {n}", ["review", "Haus"][n % 2]] for n in range(6)]
    path = save("a.csv", "Posteingang\n" + as_csv(["Nr", "Frage", "Thema"], rows, delimiter=";"))
    with pytest.warns(DataWarning) as notices:
        assert read_texts(path)[1] == ["review", "Haus"] * 3
    said = " ".join(str(notice.message) for notice in notices)
    assert "1 row above" in said and "'Frage'" in said and "'Thema'" in said


def test_spellings_of_a_label_become_one_class(save):
    path = save("a.csv", "text,label\na,Billing\nb,Billing\nc,billing \nd,Cafe\u0301\ne,Café\n")
    with pytest.warns(DataWarning, match="'billing ' as 'Billing'"):
        assert set(clean_examples(*read_texts(path)).labels) == {"Billing", "Café"}


def test_tabs_without_quoting_keep_their_quotes(save):
    path = save("a.tsv", 'text\tlabel\n"Never" she said\ta\n"Open\tb\nshut\tc\n')
    assert read_texts(path)[0] == ['"Never" she said', '"Open', "shut"]


def test_one_column_keeps_commas_and_empty_texts(save):
    path = save("a.csv", 'text\nHail, then rain\n""\ntext\n')
    assert read_texts(path, label=False) == (["Hail, then rain", "", "text"], [])


def test_a_folder_per_class(save, tmp_path):
    for name in ["car/2023/1.txt", "home/2", "home/.DS_Store", "home/roof.jpg", ".git/HEAD"]:
        save(name, f"In {name}")
    with pytest.warns(DataWarning, match="roof.jpg"):
        assert read_texts(tmp_path) == (["In car/2023/1.txt", "In home/2"], ["car", "home"])


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("Hi, you\nNA\n", None),
        ('n,frage\n1,"Hi, you"\n2,NA\n', "frage"),
        ('{"text": "Hi, you"}\n{"text": "NA"}', None),
    ],
)
def test_standard_input(monkeypatch, content, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert read_texts("-", text, label=False)[0] == ["Hi, you", "NA"]


def test_a_workbook_with_notes_a_title_and_typed_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "exported on Monday"])
    sheet, day = book.create_sheet(), datetime.datetime(2024, 3, 1)
    for row in [
        ["Inbox"],
        [],
        [None, "Text", "Label", "Day"],
        [None, "007", 7, day],
        [],
        [None, 8, "NA"],
    ]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_texts(tmp_path / "a.xlsx") == (["007", "8"], ["7", "NA"])
    out = openpyxl.load_workbook(copied(tmp_path / "a.xlsx", tmp_path / "b.xlsx")).active
    assert list(out.values)[1] == (None, "007", 7, day)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".json", ".parquet", ".xlsx"])
def test_random_cells_survive_writing_and_reading(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(formats, "CHUNK_ROWS", 7)
    pieces = [*"=+-@'\",;|\t\n\r\x1b 7é保", "NA", "😀", "\r\n", "word"]
    rng = random.Random(0)
    texts = ["".join(rng.choices(pieces, k=rng.randrange(6))) for _ in range(300)]
    table = pd.DataFrame({"text": texts, "label": [f"{n:03}" for n in range(300)]})
    path = tmp_path / f"a{suffix}"
    write_table((table[n : n + 50] for n in range(0, 300, 50)), path)
    assert read_texts(path) == (texts, table.label.tolist())
    write_table(table[:0], path)
    assert sum(len(chunk) for chunk in read_chunks(path)) == 0


def test_formulas_stay_text_in_spreadsheets(tmp_path):
    table = pd.DataFrame({"=A1": ["=1+1", "+cmd|x", " @SUM(A1)", "-2+3", "-2.5"], "n": -1.0})
    write_table(table, tmp_path / "a.csv")
    cells = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert [c[0] for c in cells] == ["'=A1", "'=1+1", "'+cmd|x", "' @SUM(A1)", "'-2+3", "-2.5"]
    write_table(table, tmp_path / "a.xlsx")
    column = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert [(c.data_type, c.value) for c in column] == [("s", t) for t in ["=A1", *table["=A1"]]]


def test_own_columns_come_out_unchanged(save, tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "CHUNK_ROWS", 2)
    content = as_csv(["", "text", "Note "], ROWS, lineterminator="\r\n")
    assert copied(save("a.csv", content), tmp_path / "b.csv").read_bytes() == content.encode()
    records = [{"text": "a", "n": 2**70}, {"text": None}, {"text": "c", "late": {"k": [1.0, True]}}]
    content = "".join(json.dumps(record) + "\n" for record in records)
    assert copied(save("a.jsonl", content), tmp_path / "b.jsonl").read_text() == content
    table = pa.table(
        {
            "text": pa.array(["a", None, "a"]).dictionary_encode(),
            "id": [2**60 + 1, None, 3],
            "tags": [["x"], [], None],
            "at": pa.array([1, 2, None], pa.timestamp("ns", "UTC")),
        }
    )
    pq.write_table(table, tmp_path / "a.parquet")
    out = pq.read_table(copied(tmp_path / "a.parquet", tmp_path / "b.parquet"))
    assert out.to_pylist() == table.to_pylist() and out.schema.types == table.schema.types
    for suffix in ["csv", "jsonl", "xlsx"]:
        other = pd.concat(read_chunks(copied(tmp_path / "a.parquet", tmp_path / f"c.{suffix}")))
        assert str(other.id.iloc[0]) == str(2**60 + 1)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_a_failed_write_leaves_the_old_file(save, tmp_path, suffix):
    def chunks():
        yield pd.DataFrame(RECORDS)
        raise KeyboardInterrupt

    path = save(f"out{suffix}", "old")
    with pytest.raises(KeyboardInterrupt):
        write_table(chunks(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_replaced_file_stays_private(save):
    path = save("out.csv", "old")
    path.chmod(0o600)
    write_table(pd.DataFrame(RECORDS), path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_text_too_long_for_excel_is_not_cut(tmp_path):
    with pytest.raises(InputError, match="32,767"):
        write_table(pd.DataFrame({"text": ["x" * 40_000]}), tmp_path / "a.xlsx")


def test_each_limit_on_size(save, tmp_path, monkeypatch):
    path = save("huge.csv", "text,label\n")
    os.truncate(path, reading.MAX_FILE + 1)  # sparse: it takes no room
    with pytest.raises(InputError, match="limit of 2 GB"):
        read_texts(path)
    monkeypatch.setattr(spreadsheets, "MAX_LINE", 100)
    monkeypatch.setattr(formats, "MAX_LINE", 100)
    monkeypatch.setattr(spreadsheets, "MAX_WORKBOOK", 100)
    write_table(pd.DataFrame(RECORDS), tmp_path / "a.xlsx")
    indented = save("a.json", json.dumps(RECORDS, indent=1))
    for path in [save("a.txt", "x" * 101), indented, tmp_path / "a.xlsx"]:
        with pytest.raises(InputError, match="limit of 100 "):
            read_texts(path)


@pytest.mark.parametrize("suffix", [".txt", ".jsonl"])
def test_memory_does_not_grow_with_the_file(save, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(formats, "CHUNK_ROWS", 200)
    monkeypatch.setattr(
        spreadsheets, "_encoding", lambda path: "utf-8"
    )  # its sample is of fixed size
    line, peaks = "Hail hit my roof " * 10, []
    for rows in (1000, 10_000):
        path = save(f"a{suffix}", (json.dumps(line) + "\n") * rows)
        tracemalloc.start()
        copied(path, tmp_path / "out.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.corpus("complaints")
def test_complaints_reads_as_it_is():
    path = Path(os.environ["TEXTNOVELTY_DATA"], "complaints/complaints_sample.csv")
    texts, labels = read_texts(path, "consumer complaint narrative", "Product")
    oracle = pd.read_csv(path, dtype=str, na_filter=False)
    assert texts == oracle["Consumer complaint narrative"].tolist()
    assert labels == oracle.Product.tolist() and len(texts) == 6623
    with pytest.warns(DataWarning, match=r"'Product', and not from .*'Issue'"):
        assert read_texts(path.parent) == (texts, labels)


def test_very_long_lines_are_refused_before_many_are_read(save, monkeypatch):
    read = []

    def lines(path, encoding):
        yield "text,label\n"
        for number in range(1000):
            read.append(number)
            yield "word " * 500_000 + ",a\n"

    monkeypatch.setattr(formats, "read_lines", lines)
    with pytest.raises(InputError, match="past the limit"):
        read_texts(save("a.csv", ""))
    assert len(read) < 5


def test_utf8_with_a_few_odd_accents_is_not_taken_for_windows_text(tmp_path):
    texts, labels = (column[:29] for column in load_sample())
    texts[0] = "Laë Nötö-Muçtüsâ"
    pd.DataFrame({"text": texts, "label": labels}).to_csv(tmp_path / "mail.csv", index=False)
    assert read_texts(tmp_path / "mail.csv")[0] == texts


def read_noting(*arguments, **options):
    with warnings.catch_warnings(record=True, action="always") as notices:
        texts, labels = read_texts(*arguments, **options)
    return texts, labels, " ".join(str(notice.message) for notice in notices)


MAILS = [f"Hail hit roof number {n}" for n in range(8)]
TEAMS = ["home", "car"] * 4


def workbook(path, **tables):
    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        for name, columns in tables.items():
            pd.DataFrame(columns).to_excel(writer, sheet_name=name, index=False)
    return path


def test_a_sheet_is_never_chosen_or_dropped_silently(tmp_path):
    legend = {"Category": TEAMS[:2], "Description": ["Mail about homes", "Mail about cars"]}
    path = workbook(tmp_path / "a.xlsx", Data={"Email": MAILS, "Team": TEAMS}, Legend=legend)
    with pytest.raises(InputError, match=r"--sheet.*'Data', 'Legend'"):
        read_texts(path, label=False)
    assert read_texts(path, sheet="data") == read_texts(path, "email") == (MAILS, TEAMS)
    path = workbook(path, Jan={"text": MAILS, "label": TEAMS}, Feb={"Email": MAILS[:3]})
    assert "'Jan' of a.xlsx, and not 'Feb'" in read_noting(path)[2]


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"description": "Inbound", "email body": MAILS}, "'email body', and not from 'descr"),
        ({"Subject": "Hail", "Body": MAILS}, "'Body', and not from 'Subject'"),
        ({"text": MAILS, "reply": MAILS[::-1]}, "'text', and not from 'reply'"),
        ({"Message": MAILS}, "texts from the column 'Message'."),
    ],
)
def test_the_text_column_and_its_rivals_are_named(save, columns, said):
    path = save("a.csv", pd.DataFrame(columns | {"label": TEAMS}).to_csv(index=False))
    texts, _, notes = read_noting(path)
    assert texts == MAILS and said in notes


def test_a_clean_file_is_read_without_a_note(save):
    assert read_noting(save("a.csv", as_csv())) == (TEXTS, LABELS, "")


def test_a_usual_name_on_canned_texts_is_a_question(save):
    table = pd.DataFrame({"description": ["By mail", "By phone"] * 4, "Anfrage": MAILS})
    with pytest.raises(InputError, match=r"--text.*'description', 'Anfrage'"):
        read_texts(save("a.csv", table.to_csv(index=False)), label=False)


def test_a_second_label_is_counted(save):
    rows = [
        [mail, team, "urgent" * (team == "car")] for mail, team in zip(MAILS, TEAMS, strict=True)
    ]
    path = save("a.csv", as_csv(["text", "Labels", "Labels"], rows))
    _, labels, notes = read_noting(path, label="Labels")
    assert labels == TEAMS and "'Labels', and left out 4 second values" in notes


@pytest.mark.parametrize(
    "content",
    [
        "请问我的账户为什么不能登录\n我想取消我的保险合同\n我的车被撞了怎么办\n",
        "1,cancel my policy\n2,where is my card now\n3,please reset my password\n",
        "T-1;Help\nT-2;where is my card now\nT-3;please reset my password\n",
        "Help\nwhere is my card now\nplease reset my password\n",
        "Help\tcard\nwhere is my card now\tcard\nplease reset my password\tlogin\n",
    ],
)
def test_a_first_row_of_data_is_not_lost(save, content):
    with pytest.raises(InputError, match="--no-header"):
        read_texts(save("a.csv", content), label=False)
    texts = read_texts(save("a.csv", content), label=False, header=False)[0]
    assert len(texts) == 3 and all(
        t in line for t, line in zip(texts, content.splitlines(), strict=True)
    )


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ";"), ("a.txt", "~"), ("a", " ")])
def test_a_file_can_be_described(save, name, delimiter):
    path = save(name, as_csv(ROWS[0], ROWS[1:], delimiter=delimiter, quotechar="'"))
    assert read_texts(path, "2", "3", header=False, delimiter=delimiter, quote="'") == (
        TEXTS,
        LABELS,
    )
    with pytest.raises(InputError, match="one character"):
        read_texts(path, delimiter="::")


def test_a_workbook_without_a_header(tmp_path):
    pd.DataFrame(ROWS).to_excel(tmp_path / "a.xlsx", index=False, header=False)
    assert read_texts(tmp_path / "a.xlsx", "2", "3", header=False) == (TEXTS, LABELS)


def test_two_stray_quotes_swallow_no_rows(save):
    path = save("a.tsv", 'text\tlabel\n"I want to cancel\ta\nfine\tb\nmy tv is 55"\tc\nok\td\n')
    texts, labels, notes = read_noting(path)
    assert labels == [*"abcd"] and texts[2] == 'my tv is 55"' and "--quote" in notes


@pytest.mark.parametrize("rest", ["where is my card\nhello, I need help", "hello, I need help"])
def test_plain_lines_are_not_cut_at_commas(save, rest):
    content = f"Message, please call\n{rest}"
    assert read_texts(save("a.txt", content), label=False)[0] == content.splitlines()


def test_lines_that_may_be_a_table_get_a_note(save):
    assert "--no-header" in read_noting(save("a.txt", "1\tHail\n2\tRain\n"), label=False)[2]


def test_spellings_of_a_number_are_one_class(save):
    _, labels, notes = read_noting(save("a.csv", "text,label\na,1.0\nb,1\nc,2.0\nd,2.10\ne,2.1\n"))
    assert labels == ["1", "1", "2.0", "2.10", "2.1"] and "'1.0' as '1'" in notes


def test_splits_are_not_classes_and_links_are_followed(save, tmp_path):
    for name in ["d/train/pos/1.txt", "d/train/neg/1.txt", "d/test/pos/1.txt", "s/neg/1.txt"]:
        save(name, "Hello")
    with pytest.raises(InputError, match=r"splits.*such as .*train"):
        read_texts(tmp_path / "d")
    (tmp_path / "s/pos").symlink_to(tmp_path / "d/train/pos")
    (tmp_path / "s/neg/loop").symlink_to(tmp_path / "s")
    assert read_texts(tmp_path / "s")[1] == ["neg", "pos"]
    save("s/neg/2.eml", "Subject: Hail")
    with pytest.raises(InputError, match=r"2\.eml is raw mail"):
        read_texts(tmp_path / "s")


def test_a_folder_stands_for_its_only_table(save, tmp_path):
    save("README.md", "An export"), save("a.csv", as_csv())
    texts, _, notes = read_noting(tmp_path)
    assert texts == TEXTS and "a.csv" in notes
    save("b.jsonl", JSONL)
    with pytest.raises(InputError, match=r"'a\.csv', 'b\.jsonl'"):
        read_texts(tmp_path)


def test_a_folder_of_parquet_parts(save, tmp_path):
    save("x.parquet/_SUCCESS", "")
    for n, part in enumerate([RECORDS[:2], RECORDS[2:]]):
        pq.write_table(pa.Table.from_pylist(part), tmp_path / f"x.parquet/part-{n}.parquet")
    assert read_texts(tmp_path / "x.parquet") == (TEXTS, LABELS)


def test_json_values_keep_their_types_in_parquet(save, tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "CHUNK_ROWS", 1)
    records = [
        {"text": "a", "n": 2**60 + 1, "ok": True, "x": 1, "mixed": 1, "late": None, "huge": 2**70},
        {"text": "b", "n": None, "ok": False, "x": 1.5, "mixed": "two", "late": 7},
    ]
    path = save("a.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    out = pq.read_table(copied(path, tmp_path / "a.parquet"))
    assert out.to_pylist() == [
        records[0] | {"mixed": "1", "huge": str(2**70)},
        records[1] | {"huge": None},
    ]
    assert [str(kind) for kind in out.schema.types[1:4]] == ["int64", "bool", "double"]


def test_json_output_is_standard(save, tmp_path):
    path = save("a.jsonl", '{"text": "a", "x": Infinity, "y": {"z": [NaN, 1]}}\n')
    written = copied(path, tmp_path / "b.jsonl").read_text()
    assert written == '{"text": "a", "x": null, "y": {"z": [null, 1]}}\n'


def test_excel_escapes_and_counts_as_excel_does(tmp_path):
    texts = ["file_x0041_name", "_x005F_x0041_", "_x0041\x1b"]
    write_table(pd.DataFrame({"text": texts}), tmp_path / "a.xlsx")
    assert read_texts(tmp_path / "a.xlsx", label=False)[0] == texts
    with pytest.raises(InputError, match="32,767"):
        write_table(pd.DataFrame({"text": ["😀" * 20_000]}), tmp_path / "a.xlsx")


def test_a_guarding_apostrophe_is_announced_and_read_off(tmp_path):
    with pytest.warns(DataWarning, match="apostrophe before 1 cell "):
        write_table(pd.DataFrame({"text": ["+44 20 7946", "-5"]}), tmp_path / "a.csv")
    assert read_texts(tmp_path / "a.csv", label=False)[0] == ["+44 20 7946", "-5"]
