"""spanscore installs beside each agent framework, and holds none back: `make test-frameworks`.

It asks the package index, so it is no part of the quick suite. Nothing is installed.
"""

import re
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "pyproject.toml"
FRAMEWORKS = """crewai litellm transformers pydantic-ai google-adk strands-agents langgraph
    openai-agents""".split()  # noqa: SIM905
CONTESTED = ("mcp", "openai", "tokenizers", "opentelemetry-sdk")


def resolved(uv, requirement, *files):
    """Each package's version, or nothing if the requirements conflict."""
    command = [uv, "pip", "compile", "--quiet", "--no-annotate", "--no-header", "-", *files]
    done = subprocess.run(command, input=requirement, stdout=subprocess.PIPE, text=True)
    return dict(re.findall(r"(?m)^(\S+)==(\S+)", done.stdout))


def is_held_back(uv, name):
    latest = resolved(uv, name)[name]
    beside = resolved(uv, f"{name}=={latest}", PROJECT, "--extra", "lake")
    shared = ", ".join(f"{package} {beside.get(package)}" for package in CONTESTED)
    print(f"{name} {latest}: {f'resolves with {shared}' if beside else 'CONFLICTS'}")
    return not beside


if __name__ == "__main__":
    uv, *names = sys.argv[1:]
    held_back = [name for name in names or FRAMEWORKS if is_held_back(uv, name)]
    sys.exit(f"spanscore holds back {', '.join(held_back)}." if held_back else 0)
