"""The results as Markdown. A row has each engine's facts, by its name."""

from typing import Any

from catalog import ENGINES

Facts = dict[str, Any]


def is_sound(facts: Facts) -> bool:
    return "failure" not in facts and not facts.get("is_wrong", False)


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def header(engines: list[str]) -> str:
    times = [f"{ENGINES[engine].title} (ms)" for engine in engines]
    titles = [*times, "Speed over the faster peer", "Compile (s)", "Offload's error"]
    return _line(["Workload", "Precision", *titles]) + "\n|---|---|" + "---:|" * len(titles)


def _time(facts: Facts) -> str:
    if "failure" in facts:
        return "FAILED"
    return f"{1e3 * facts['median_seconds']:.2f}" + (f" WRONG ({_errors(facts)})" if facts.get("is_wrong") else "")


def _errors(facts: Facts) -> str:
    if "errors" not in facts:
        return "unchecked"
    return ", ".join("not finite" if error is None else f"{error:.0e}" for error in facts["errors"].values())


def _speed(row: dict[str, Facts]) -> str:
    times = {engine: facts["median_seconds"] for engine, facts in row.items() if is_sound(facts)}
    own = times.pop("offload", None)
    return f"{min(times.values()) / own:.2f}" if own and times else ""


def line(workload: str, precision: str, row: dict[str, Facts]) -> str:
    compiles = " / ".join("-" if "failure" in facts else f"{facts['compile_seconds']:.1f}" for facts in row.values())
    error = _errors(row["offload"]) if "offload" in row else ""
    return _line([workload, precision, *map(_time, row.values()), _speed(row), compiles, error])
