"""A sales-data agent with three skills. Rules stand in for its model, so that it needs no key."""

import duckdb

import spanscore

SALES = duckdb.connect()
SALES.sql("""
    CREATE TABLE sales AS FROM (VALUES
        ('north', 'kettle', 120), ('north', 'lamp', 80), ('south', 'kettle', 60),
        ('south', 'lamp', 90), ('west', 'kettle', 40), ('west', 'lamp', 30)
    ) t(region, product, units)""")


def query(sql):
    return SALES.cursor().sql(sql).fetchall()


def totals(column):
    return dict(query(f"SELECT {column}, sum(units) FROM sales GROUP BY 1 ORDER BY 2 DESC"))


@spanscore.tool
def look_up_sales(sql: str) -> str:
    """Run a query on the table sales(region, product, units)."""
    return str(query(sql)[0][0])


@spanscore.tool
def analyse_sales(by: str) -> str:
    """Say which region or product sells best."""
    units = totals(by)
    best = next(iter(units))
    return f"The best {by} is {best}, with {units[best] / sum(units.values()):.0%} of all units."


@spanscore.tool
def write_chart(by: str) -> str:
    """Write Python that charts sales by region or product."""
    units = totals(by)
    return f"import matplotlib.pyplot as plt\nplt.bar({list(units)}, {list(units.values())})"


SKILLS = {skill.__name__: skill for skill in (look_up_sales, analyse_sales, write_chart)}


@spanscore.router(tools=list(SKILLS.values()))
def route(question: str):
    by = "product" if "product" in question else "region"
    if "chart" in question:
        return "write_chart", {"by": by}
    if "best" in question:
        return "analyse_sales", {"by": by}
    named = [f"{c} = '{v}'" for c in ("region", "product") for v in totals(c) if v in question]
    where = " AND ".join(named) or "true"
    return "look_up_sales", {"sql": f"SELECT sum(units) FROM sales WHERE {where}"}


@spanscore.agent
def answer(question: str) -> str:
    skill, arguments = route(question)
    return SKILLS[skill](**arguments)
