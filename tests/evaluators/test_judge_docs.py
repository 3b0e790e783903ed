import re
import tomllib
from pathlib import Path

from spanscore.evaluators.judge import RUBRIC_FOR, RUBRICS, Judge, JudgeSettings, judge
from spanscore.evaluators.judge.fields import PLACEHOLDERS

PAGE = (Path(__file__).parents[2] / "docs" / "judge.md").read_text(encoding="utf-8")


def test_the_page_names_every_setting_rubric_and_placeholder():
    placeholders = [f"{{{{{name}}}}}" for name in PLACEHOLDERS]
    names = [*JudgeSettings.model_fields, *RUBRICS, *RUBRIC_FOR, *placeholders]
    assert [name for name in names if f"`{name}`" not in PAGE] == []


def test_the_pages_examples_build(tmp_path):
    configuration, rubric = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
    tables = tomllib.loads(configuration)
    # Evaluators are only built, so nothing is sent.
    client = Judge(JudgeSettings(**tables["judge"]))
    path = tmp_path / "rubric.toml"
    path.write_text(rubric)
    for table in [*tables["score"], {"rubric": str(path)}]:
        options = {key: table[key] for key in table.keys() - {"name", "evaluator", "on"}}
        assert judge(client=client, **options).scope == "response"
