"""Scores an agent's router and each of its skills: spanscore eval examples/sales.py --by skill"""

import ast

from sales_agent import answer, query

from spanscore import evaluate


def row(skill, question, tool, arguments=None, **target):
    return {
        "data": question,
        "target": target,
        "expected": {"tool_calls": [{"name": tool, "arguments": arguments}]},
        "metadata": {"skill": skill},
    }


def look_up(question, where):
    return row("lookup", question, "look_up_sales", sql=f"SELECT sum(units) FROM sales {where}")


def analysis(question, by, best):
    return row("analysis", question, "analyse_sales", {"by": by}, best=best)


def chart(question, by, bars):
    return row("chart", question, "write_chart", {"by": by}, bars=bars)


# Each skill's evaluator returns None, and so skips, for the rows of the other skills.
def sql_rows(tool_calls, target):
    if "sql" not in target:
        return None
    found = [query(call.arguments["sql"]) for call in tool_calls if call.name == "look_up_sales"]
    wanted = query(target["sql"])
    return wanted in found, f"Expected the rows {wanted}, and the queries gave {found}."


def names_the_best(output, target):
    if "best" not in target:
        return None
    return target["best"] in output, f"Expected it to name {target['best']}."


def chart_code(output, target):
    if "bars" not in target:
        return None
    texts = {node.value for node in ast.walk(ast.parse(output)) if isinstance(node, ast.Constant)}
    return texts >= set(target["bars"]), f"Expected bars for {', '.join(target['bars'])}."


evaluate(
    data=[
        look_up("How many units did the north sell?", "WHERE region = 'north'"),
        look_up("How many lamps were sold?", "WHERE product = 'lamp'"),
        analysis("Which region sells best?", "region", "north"),
        analysis("Which product sells best?", "product", "kettle"),
        chart("Draw a chart of sales by region.", "region", ["north", "south", "west"]),
        chart("Plot the sales of each product.", "product", ["kettle", "lamp"]),
    ],
    executor=answer,
    evaluators={
        "router": "function_choice",
        "arguments": "parameter_extraction",
        "sql": sql_rows,
        "analysis": names_the_best,
        "chart": chart_code,
    },
)
