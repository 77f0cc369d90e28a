"""Print constraints for pip that hold each package to the least version in pyproject.toml."""

import re
import tomllib
from itertools import chain
from pathlib import Path

PYPROJECT = Path(__file__).parent.parent / "pyproject.toml"
# A constraint may not name extras, so those in brackets are left out.
REQUIREMENT = re.compile(r"(?P<name>[\w.-]+)(\[.*\])?[>=]=(?P<version>[\d.]+)(,<[\d.]+)?")


def constraint(requirement: str) -> str:
    found = REQUIREMENT.fullmatch(requirement)
    if found is None:
        raise SystemExit(f"{requirement!r} has no plain minimum. Write it as name>=version.")
    return f"{found['name']}=={found['version']}"


def main() -> None:
    project = tomllib.loads(PYPROJECT.read_text())["project"]
    extras = project["optional-dependencies"].values()
    for requirement in chain(project["dependencies"], *extras):
        is_own_extra = requirement.startswith(f"{project['name']}[")
        if not is_own_extra:
            print(constraint(requirement))


if __name__ == "__main__":
    main()
