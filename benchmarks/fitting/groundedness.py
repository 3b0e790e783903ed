"""Fits the weights of grounding/wording.py: python -m benchmarks.fitting.groundedness DATA

Only answers with several words of their own are fitted, since the others always pass.
"""

import asyncio
import sys
from collections import Counter
from pathlib import Path

from benchmarks.agreement.figures import read_rows
from benchmarks.agreement.help_centre_replies import help_centre_replies
from benchmarks.agreement.texts import grounded_case
from benchmarks.fitting.logistic import Example, fit
from spanscore.evaluators.grounding import wording
from spanscore.evaluators.grounding.evidence import Evidence
from spanscore.evaluators.models import Models
from spanscore.evaluators.turn import reply_of, turn_before_reply

# Most answers of agents are short, as BEGIN's are. The help-centre replies are few.
IMPORTANCE = {"begin-wow": 400, "ragtruth-qa": 200, "help-centre": 160}
FALSE_ALARMS = {"ragtruth-qa": 0.24}


async def examples(rows, models):
    sizes, found = Counter((row["source"], row["grounded"]) for row in rows), []
    for row in rows:
        case, source = grounded_case(row), row["source"]
        supports = await wording.supports(Evidence(turn_before_reply(case), reply_of(case)), models)
        if wording.is_in_doubt(supports):
            importance = IMPORTANCE[source] / sizes[source, row["grounded"]]
            signals = wording.signals(supports)
            found.append(Example(not row["grounded"], signals, row["context"], source, importance))
    return found


def main(data, models):
    rows = [row for row in read_rows(data, "groundedness") if row["source"] in IMPORTANCE]
    fit(asyncio.run(examples(rows + help_centre_replies(), models)), FALSE_ALARMS)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Models())
