"""The manual's pages and their fenced blocks.

pages.py KIND prints the commands of the blocks that are fenced as `sh KIND`.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(.*)\n((?:.*\n)*?)```$", re.M)


def blocks(page, fence):
    return [text for own, text in FENCED.findall(page.read_text()) if own == fence]


def commands(page, fence):
    return [line for text in blocks(page, fence) for line in text.replace("\\\n", "").splitlines()]


if __name__ == "__main__":
    found = [line for page in PAGES for line in commands(page, f"sh {sys.argv[1]}")]
    if not found:
        sys.exit(f"The manual shows no commands of the kind {sys.argv[1]}.")
    print("\n".join(found))
