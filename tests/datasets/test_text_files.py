import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore import load_dataset
from spanscore.datasets import records, text_of
from spanscore.util.errors import InputError

PAIRS = [("Who, me?", "007"), ("Où est le café?", "1.10"), ("Namibia's code?", "NA")]
CSV = 'question,answer\n"Who, me?",007\nOù est le café?,1.10\nNamibia\'s code?,NA\n'
OBJECTS = [{"question": question, "answer": answer} for question, answer in PAIRS]
LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)


@pytest.fixture
def read(tmp_path):
    def load(content, name="rows.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_dataset(path, **options)

    return load


def pairs(rows):
    return [(row["data"], row.get("target")) for row in rows]


def separated(separator):
    return "".join(separator.join(row) + "\n" for row in [("question", "answer"), *PAIRS])


TABLES = {
    "clean": CSV,
    "windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "mark": CSV.encode("utf-8-sig"),
    "unicode text": separated("\t").encode("utf-16"),
    "old mac": CSV.replace("\n", "\r"),
    "split accents": CSV.replace("é", "e\u0301"),
    "semicolons": "sep=;\n" + separated(";"),
    "bars": separated("|"),
    "title": "Questions\n\nQuery,all of them\n\n" + CSV,
    "groups": "Input,Expected\n" + CSV,
    "spaces": CSV.replace('?",', '?" , ').replace("question,answer", " Question , ANSWER "),
    "gaps": CSV.replace("\n", ",\n  \n") + ",,\n",
    "joined": CSV.replace("Nam", "question,answer\nNam"),
    "totals": CSV + "Total,8.10\n",
    "fence": f"```csv\n{CSV}```\n",
    "remarks": CSV.replace("question,answer", "Question (EN),Answer [exact]"),
    "for excel": CSV.replace("007", '="007"'),
    "other names": CSV.replace("question,answer", "userInput,Ground-Truth"),
}
DOCUMENTS = {
    "lines": LINES,
    "list": json.dumps(OBJECTS, indent=1),
    "wrapped": json.dumps({"name": "quiz", "data": OBJECTS}),
    "by id": json.dumps({f"case{n}": row for n, row in enumerate(OBJECTS)}),
    "lists": json.dumps({name: [row[name] for row in OBJECTS] for name in OBJECTS[0]}),
    "pandas": json.dumps({k: dict(enumerate(row[k] for row in OBJECTS)) for k in OBJECTS[0]}),
    "split": json.dumps({"columns": ["question", "answer"], "data": PAIRS}),
    "by hand": "[ // a quiz\n" + LINES.replace("}\n", ",},\n") + "]",
    "mixed keys": LINES.replace("question", "Question", 1),
    "synonyms": LINES.replace("question", "input", 1).replace("answer", "expected", 1),
    "wide": LINES.encode("utf-16"),
}


@pytest.mark.parametrize("content", TABLES.values(), ids=list(TABLES))
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, content):
    assert pairs(read(content)) == PAIRS


@pytest.mark.parametrize("content", DOCUMENTS.values(), ids=list(DOCUMENTS))
def test_json_in_any_usual_layout(read, content):
    assert pairs(read(content, "rows.JSON")) == PAIRS


def test_other_columns_are_metadata_and_an_empty_answer_is_absent(read):
    assert read("id,Prompt,expected,Skill\n01,Hi,,chat\n") == [
        {"data": "Hi", "expected": {}, "metadata": {"id": "01", "Skill": "chat"}}
    ]


@pytest.mark.parametrize("names", ["question,answer,kind", "prompt,letter,kind", "text,label,kind"])
def test_values_that_are_also_names_make_no_header(read, names):
    rows = read(f"{names}\nWhich one?,A,task\nAnd now?,A,data\n")
    assert [row["data"] for row in rows] == ["Which one?", "And now?"]


def test_the_passages_of_a_lone_row_are_no_rows(read):
    row = {"question": "Who?", "context": [{"text": "one"}, {"text": "two"}]}
    assert pairs(read(json.dumps(row), "a.jsonl")) == [("Who?", None)]


def test_the_reply_that_ends_a_chat_is_its_answer(read):
    asked, reply = {"role": "user", "content": "Who?"}, {"role": "assistant", "content": "Me"}
    assert pairs(read(json.dumps({"messages": [asked, reply]}), "a.jsonl")) == [([asked], "Me")]
    assert text_of([asked | {"content": "Hi"}, reply, asked], "question") == "Who?"


def test_a_single_column_and_a_tsv_need_no_quotes(read):
    assert pairs(read("question\nWell, who?\n")) == [("Well, who?", None)]
    assert pairs(read('q\ta\n"Faust" is by?\tGoethe\n', "a.tsv")) == [('"Faust" is by?', "Goethe")]


def test_ground_truth_outranks_what_a_model_answered(read):
    [row] = read("question,answer,ground_truth\nq,wrong,right\n")
    assert (row["target"], row["metadata"]) == ("right", {"answer": "wrong"})


def test_columns_can_be_mapped_or_switched_off(read):
    [row] = read(
        "Frage,Lösung,tool\nq,a,x\n", columns={"question": "frage", "answer": "Lösung", "tool": ""}
    )
    assert row == {"data": "q", "target": "a", "expected": {}, "metadata": {"tool": "x"}}


def test_only_a_plural_column_lists_accepted_answers(read):
    assert read('question,answers\nq,"[""a"", ""b""]"\n')[0]["target"] == ["a", "b"]
    assert read('question,answer\nq,"[1, 2]"\n')[0]["target"] == "[1, 2]"


def test_laminar_rows_keep_their_shape(read):
    row = {"data": {"country": "Canada"}, "target": {"capital": "Ottawa"}, "metadata": {"n": 1}}
    cells = ",".join('"' + json.dumps(value).replace('"', '""') + '"' for value in row.values())
    assert read(json.dumps(row), "a.jsonl") == [row | {"expected": {}}]
    assert read(f"data,target,metadata\n{cells}\n") == [row | {"expected": {}}]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"tool": "f", "args": '{"id": "007"}'}, [{"name": "f", "arguments": {"id": "007"}}]),
        ({"Expected Tools": "f, g"}, [{"name": "f"}, {"name": "g"}]),
        ({"expected_tool": "ｆ."}, [{"name": "f"}]),
        ({"expected_tool": "None"}, []),
        ({"expected_tool": "n/a"}, None),
        ({"tools": "f, g"}, None),
        (
            {"tool_calls": "[{'name': 'f', 'args': {'a': 1}}]"},
            [{"name": "f", "arguments": {"a": 1}}],
        ),
        (
            {"expected_tool_calls": [{"function": {"name": "f", "arguments": '{"a": 1}'}}]},
            [{"name": "f", "arguments": {"a": 1}}],
        ),
    ],
)
def test_expected_calls(read, cells, expected):
    [row] = read(json.dumps({"question": "q"} | cells), "a.json")
    assert row["expected"].get("tool_calls") == expected


@pytest.mark.parametrize("cell", ["007; 8", '["007", 8]', "['007', '8']", ["007", 8.0]])
def test_expected_documents(read, cell):
    [row] = read(json.dumps({"question": "q", "Relevant Doc IDs": cell}), "a.json")
    assert row["expected"] == {"documents": ["007", "8"]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "it is empty"),
        ("a.csv", "question,answer\n", "no rows"),
        ("a.csv", "Frage,Art\nWer?,query\nWo?,chat\n", "no column is named question.*'Frage'"),
        ("a.csv", "input,prompt\na,b\n", "'input', 'prompt' could each be the question"),
        ("a.csv", "question,answer,answer\na,b,c\n", "could each be the answer"),
        ("a.csv", "question,answer\na,b\nWho, me?,c\n", "row 3 has more cells"),
        ("a.csv", 'question,answer\na,b\n"open,c\nd,e\n', "row 3 has a double quote"),
        ("a.csv", "question,answer\na,b\n,c\n", "row 3 has no question"),
        ("a.csv", "question,tool_calls\na,[{name\n", "row 2: 'tool_calls' .* not JSON"),
        ("a.csv", 'question,tool,args\na,"f,g",{}\n', "row 2: 'tool' names 2 tools"),
        ("a.csv", "question,tool,args\na,f,id=7\n", "row 2: 'tool' needs an object"),
        ("a.csv", "question\nСтолица?\n".encode("cp1251"), "is neither UTF-8"),
        ("a.jsonl", LINES + '{"question": "cut', "line 4 is not JSON"),
        ("a.jsonl", LINES + '{"q": "a", "q": "b"}', "line 4, 'q' is given twice: 'a', 'b'"),
        ("a.jsonl", LINES + "7", "line 4 is not an object"),
        ("a.json", '{"question": ' + "[" * 70 + "]" * 70 + "}", "nested more than 64"),
        ("a.json", "[" * 100_000, "nested more than 64"),
        ("a.json", json.dumps({"train": OBJECTS, "test": OBJECTS}), "several lists of rows"),
        ("a.xlsx", CSV, "not a readable xlsx"),
        ("a.parquet", CSV, "not a readable Parquet"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_file_is_refused_with_the_cause(read, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read(content, name)


@pytest.mark.parametrize(("limit", "message"), [("MAX_BYTES", "MiB"), ("MAX_ROWS", "over 2 rows")])
def test_limits(read, monkeypatch, limit, message):
    monkeypatch.setattr(records, limit, 2)
    with pytest.raises(InputError, match=message):
        read(CSV)


@settings(max_examples=100)
@given(
    st.sampled_from([("a.csv", CSV), ("a.json", DOCUMENTS["wrapped"]), ("a.jsonl", LINES)]),
    st.integers(0, 80),
    st.integers(0, 9),
    st.binary(max_size=4) | st.text('",\n[]{}:\\\0', max_size=4).map(str.encode),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(read, file, start, cut, damage):
    name, content = file[0], file[1].encode()
    try:
        rows = read(content[:start] + damage + content[start + cut :], name)
    except InputError as error:
        assert name in str(error)
    else:
        assert rows and all(row["data"] is not None for row in rows)
