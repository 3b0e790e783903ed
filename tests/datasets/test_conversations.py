"""Earlier turns and scripts in files, and rows that are added to one."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanscore import load_dataset
from spanscore.datasets.ground_truth import expectations
from spanscore.datasets.reader import read_dataset
from spanscore.datasets.writer import add_rows, write_dataset
from spanscore.traces.history import as_openai
from spanscore.traces.model import Message, ToolCall

EARLIER = [{"role": "user", "content": "Yes"}, {"role": "assistant", "content": "Sure?"}]
BARE = {"expected": {}, "metadata": {}}
CANCEL = {"tool_calls": [{"name": "cancel"}]}
SCRIPT = [{"data": "Order 7?", "expected": {}}, {"data": "Yes", "expected": CANCEL}]
ROWS = [
    {"data": "Yes", "messages": EARLIER, "target": "Done"} | BARE,
    {"turns": SCRIPT, "messages": []} | BARE,
    {"data": "Hello", "messages": [], "expected": {}, "metadata": {"history": "long", "turns": 3}},
]


def read(tmp_path, name, content, **options):
    (file := tmp_path / name).write_text(content)
    return load_dataset(file, **options)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json", ".jsonl"])
@pytest.mark.parametrize("rows", [ROWS, ROWS[1:2]], ids=["mixed", "script"])
def test_conversations_read_back(tmp_path, suffix, rows):
    write_dataset(rows, file := tmp_path / f"a{suffix}")
    assert load_dataset(file) == rows


def test_scripts_as_people_write_them(tmp_path):
    [lines] = read(tmp_path, "a.csv", 'User turns,Expected tool\n"Order 7?\n\nYes",cancel\n')
    assert [turn["data"] for turn in lines["turns"]] == ["Order 7?", "Yes"]
    assert lines["expected"] == CANCEL
    script = {"script": ["Order 7?", {"Question": "Yes", "tool": "cancel"}]}
    own, chat = read(tmp_path, "a.json", json.dumps([script, {"script": EARLIER}]))
    assert own["turns"] == SCRIPT and chat["turns"][0]["target"] == "Sure?"


def test_columns_that_only_share_a_name_stay_metadata(tmp_path):
    [row] = read(tmp_path, "a.csv", "question,turns,history\nWho?,3,Rome\n")
    assert row == {"data": "Who?", "expected": {}, "metadata": {"turns": "3", "history": "Rome"}}
    # Such a chat holds the answer, which the agent must not be shown.
    [row] = read(tmp_path, "a.jsonl", json.dumps({"prompt": "Yes", "messages": EARLIER}))
    assert row["messages"] == []


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('question,history\nYes,"[{""role"": "\n', "row 2: 'history' has"),
        ('turns\n"[""Hi"", {""note"": 1}]"\n', "row 2, turn 2 must be text"),
        ("question,turns\nWho?,2\n,3\n", "row 3: 'turns' must be a list"),
        ("question,answer\nHalf of 0?,#DIV/0!\n", "row 2: 'answer' holds the error #DIV/0!"),
        ("trace_id,input,output\n1,Who?,Me\n", "what a traced agent said"),
    ],
)
def test_a_file_that_would_mislead_is_refused(tmp_path, content, complaint):
    with pytest.raises(ValueError, match=complaint):
        read(tmp_path, "a.csv", content)


def test_an_output_column_is_warned_of_until_it_is_named(tmp_path, caplog):
    content = "input,output\nWho?,Me\n"
    assert read(tmp_path, "a.csv", content, columns={"answer": "output"})[0]["target"] == "Me"
    assert "target" not in read(tmp_path, "a.csv", content, columns={"answer": ""})[0]
    assert not caplog.text
    assert read(tmp_path, "a.csv", content) and "taken for the right answers" in caplog.text


def test_ground_truth_is_loaded_with_its_history(tmp_path):
    write_dataset([*ROWS, ROWS[0] | {"messages": [], "target": "What?"}], tmp_path / "a.jsonl")
    items = expectations(read_dataset(tmp_path / "a.jsonl"))
    assert [(it["messages"], it["answer"]) for it in items] == [(EARLIER, "Done"), ([], "What?")]


def test_adding_keeps_the_files_own_lines(tmp_path):
    own = '// By hand\n{"data":"Hello",  "target": "Hi"}\n'
    (file := tmp_path / "a.jsonl").write_text(
        own + json.dumps({"data": "Yes", "messages": EARLIER})
    )
    assert add_rows(ROWS[:2], file) == (1, 1)
    assert add_rows([ROWS[0] | {"target": "Another"}], file) == (0, 0)
    assert file.read_text().startswith(own) and load_dataset(file)[1:] == ROWS[:2]
    file.write_text('{"question": "Who?"}\n')
    with pytest.raises(ValueError, match="another form"):
        add_rows(ROWS, file)
    assert file.read_text() == '{"question": "Who?"}\n'


IDS = st.sampled_from([None, "a", "b"])
MESSAGES = st.one_of(
    st.builds(Message, st.just("user"), st.just("Hi")),
    st.builds(Message, st.just("tool"), st.just("ok"), tool_call_id=IDS),
    st.builds(
        Message,
        st.just("assistant"),
        tool_calls=st.lists(st.builds(ToolCall, st.just("f"), id=IDS), max_size=2),
    ),
)


@settings(max_examples=60)
@given(st.lists(MESSAGES, max_size=8))
def test_in_openais_form_each_call_is_followed_by_its_result(messages):
    awaited = []
    for message in as_openai(messages):
        if message["role"] == "tool":
            awaited.remove(message["tool_call_id"])
        else:
            assert not awaited and (message["content"] or message["tool_calls"])
            awaited = [call["id"] for call in message.get("tool_calls", ())]
    assert not awaited
