"""A stand-in for a model: "Wipe" is risky, and "blue is final" kills what speaks of colours."""

import json
import sys

KILLER = "blue is final"


def main() -> None:
    prompt = sys.stdin.read()
    rows = [json.loads(line) for line in prompt.splitlines() if line.startswith('["')]
    killers = [row[0] for row in rows if row[0].startswith("R") and KILLER in row[4]]
    answers = []
    for ref, _, _, text, *_ in (row for row in rows if row[0].startswith("T")):
        against = killers if "colour" in text else []
        if '"against"' in prompt:
            work = "risky" if "Wipe" in text else "worker"
            answers.append({"task": ref, "against": against, "backing": [], "same_as": [], "work": work})
        else:
            evidence = [{"record": record, "quote": KILLER} for record in against]
            verdict = "superseded" if against else "fresh"
            answers.append({"task": ref, "reason": "a rule says so", "verdict": verdict, "evidence": evidence})
    json.dump({"tasks": answers}, sys.stdout)


if __name__ == "__main__":
    main()
