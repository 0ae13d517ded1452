import csv
import io

import pytest

from phonotact.errors import FormatError
from phonotact.formats.metadata import MetadataTable, read_metadata
from phonotact.formats.spreadsheet import Table
from phonotact.formats.tables import read_terms
from phonotact.formats.values import quantity
from phonotact.responses.tables import matches_table
from phonotact.services.queries import RecordingMatch


@pytest.mark.parametrize(
    "text",
    [
        'File,Agent,Started\r\na.wav,"Kim, J",2026-03-01 9:05\r\n,,\r\n',
        "sep=;\nCalls in March;;\n\nAgent; File ;Started;\nKim, J;a.wav;2026-03-01 09:05;\n",
        "file\tAgent\tStarted\tNote\na.wav\tKim, J\t2026-03-01 09:05\n",
        "Recording\nFile Name;Agent;Started\na.wav;Kim, J;01.03.2026 09:05\n",
    ],
)
def test_metadata_is_read_as_spreadsheets_save_it(text):
    assert read_metadata(text) == {"a.wav": {"Agent": "Kim, J", "Started": "2026-03-01 09:05"}}


@pytest.mark.parametrize(
    ("separator", "cells", "values"),
    [
        (",", "2026/03/02|02.03.2026|2 Mar 2026", "2026-03-02|2026-03-02|2026-03-02"),
        (",", "03/04/2026|25/04/2026", "2026-04-03|2026-04-25"),
        (",", "3/4/26 9:05 PM|4/25/26", "2026-03-04 21:05|2026-04-25"),
        (";", "02.03.26|14.11.26", "2026-03-02|2026-11-14"),
        (",", "10.11.12|10.2.1|007|555 123 456", "10.11.12|10.2.1|007|555 123 456"),
        (";", "1,234|n/a", "1.234|n/a"),
        (";", "1.234|-2,5|1.300,25 €", "1234|-2.5|1300.25 €"),
        (";", "1,234|2.5", "1234|2.5"),
        (",", "1,234|1,300.25|1.234", "1234|1300.25|1.234"),
    ],
)
def test_a_column_settles_how_its_dates_and_numbers_are_read(separator, cells, values):
    rows = "".join(f'{k}{separator}"{cell}"\n' for k, cell in enumerate(cells.split("|")))
    table = read_metadata(f"id{separator}v\n{rows}")
    assert [row["v"] for row in table.values()] == values.split("|")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("b,05/06/2026\na,03/04/2026", "line 2.*YYYY-MM-DD"),
        ("b,25/04/2026\nc,04/25/2026\na,03/04/2026", "line 4.*YYYY-MM-DD"),
        ('b,1\na,"1,234"', "line 3.*comma"),
        ("b,1\nb,2", "line 3.*twice"),
        ("b,1\na,1,2", "line 3.*no name"),
        ("b,1\n,2", "line 3.*empty"),
    ],
)
def test_an_ambiguous_row_is_refused_by_its_line(rows, cause):
    with pytest.raises(FormatError, match=cause):
        read_metadata(f"id,v\n{rows}\n")


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("Mon Mar 02 2026 09:30:00 GMT+0100 (CET)", "2026-03-02 09:30:00+01:00"),
        ("Mon Mar  2 09:30:00 EST 2026", "2026-03-02 09:30:00-05:00"),
        ("March 2nd, 2026 at 12:05 AM", "2026-03-02 00:05:00"),
        ("2026-03-02T09:30-05", "2026-03-02 09:30:00-05:00"),
        ("2026-03-02_09-30-00", "2026-03-02 09:30:00"),
        ("-$1,00,000", "-100000"),
        *((text, "None") for text in ["2026-02-30", "2026-03-02 09:30 call", "1,2,3", "20-10-11"]),
    ],
)
def test_a_value_is_read_by_itself(text, read):
    assert str(quantity(text)) == read


@pytest.mark.parametrize(
    ("names", "id_", "file", "found"),
    [
        (["0001.wav"], "0001", "calls/0001.srt", "0001.wav"),
        ([r"C:\rec\0001.WAV"], "x-0001", "calls/0001.srt", r"C:\rec\0001.WAV"),
        ([r"C:\mon\a.wav", r"C:\tue\a.wav"], "tue/a", "calls/tue/a.srt", r"C:\tue\a.wav"),
        ([r"C:\mon\a.wav", r"C:\tue\a.wav"], "a", "calls/a.srt", None),
        (["a"], "b", "calls/a.ctm", None),
        (["mon/a.wav"], "tue/a", "calls/tue/a.srt", None),
    ],
)
def test_a_row_may_name_a_recordings_audio_or_its_path_elsewhere(names, id_, file, found):
    row = MetadataTable({name: {"name": name} for name in names}).row_of(id_, file)
    assert row == (found and {"name": found})


@pytest.mark.parametrize(
    ("id_", "file", "row"),
    [
        ("a", "calls/a.srt", {"ID": "17", "agent": "kim"}),
        ("17", "17.wav", {"file": "a.wav", "agent": "kim"}),
        ("2", "2.wav", {"ID": "1", "agent": "lee"}),
        ("r1", "day.ctm", {"file": "day.ctm", "agent": "ola"}),
        ("r3", "day.ctm", None),
    ],
)
def test_a_table_with_ids_and_files_is_matched_by_either(id_, file, row):
    text = "ID,file,agent\n17,a.wav,kim\n1,2.wav,lee\n2,1.wav,max\nr1,day.ctm,ola\nr2,day.ctm,pia\n"
    assert MetadataTable(read_metadata(text)).row_of(id_, file) == row


def test_a_term_list_may_be_a_column_of_a_spreadsheet():
    assert read_terms('"refund*",\r\n,\r\n""\r\ncancel*;;\nKim, J') == [
        "refund*",
        "cancel*",
        "Kim, J",
    ]
    with pytest.raises(FormatError, match=r"line 2.*columns"):
        read_terms("a\nrefund\tbilling")


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_cell_is_a_formula_whichever_separator_a_spreadsheet_expects(delimiter):
    risky = [
        f"{before}{sign}1+1" for before in ["", " ", "a\r", "a\n", "a;", "a\t"] for sign in "=@"
    ]
    text = Table(["id", "=v"], [["r", cell] for cell in risky]).csv()
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(("=", "@"))]
    assert delimiter != "," or len(rows) == 1 + len(risky)


def test_keys_that_few_recordings_have_share_a_column():
    matches = [RecordingMatch("r", 1.0, {"day": 1, f"own{k}": k}, []) for k in range(300)]
    rows = list(csv.DictReader(io.StringIO(matches_table(matches).csv())))
    assert len(rows[0]) == 3 + 128 + 1
    assert (rows[-1]["metadata.day"], rows[-1]["metadata"]) == ("1", '{"own299": 299}')
