# /// script
# requires-python = ">=3.11"
# dependencies = ["PyYAML==6.0.5"]
# ///
"""Check Compose files for common mistakes. Exits 1 if any are found."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml


@dataclass(frozen=True, order=True)
class Finding:
    path: Path
    code: str
    message: str


def check(path: Path) -> Iterator[Finding]:
    try:
        services = yaml.safe_load(path.read_text(encoding="utf-8")).get("services", {})
    except yaml.MarkedYAMLError as exc:
        yield Finding(path, "C000", f"invalid YAML at line {exc.problem_mark.line + 1}")
        return
    ports = {}
    for name, service in services.items():
        match service.get("image", "").rsplit("/", 1)[-1].split(":"):
            case [image] | [image, "latest"] if image:
                yield Finding(path, "C001", f"{name}: image {image!r} is not pinned")
        if "restart" not in service:
            yield Finding(path, "C002", f"{name}: no restart policy")
        for other in service.get("depends_on", []):
            if other not in services:
                yield Finding(path, "C003", f"{name}: depends on unknown service {other!r}")
        for mapping in service.get("ports", []):
            port = str(mapping).rpartition(":")[0]
            if port and ports.setdefault(port, name) != name:
                yield Finding(path, "C004", f"{name}: port {port} is already used by {ports[port]}")


def main(roots: list[str]) -> int:
    files = [p for root in roots for p in Path(root).rglob("*") if p.suffix in {".yml", ".yaml"}]
    findings = sorted(finding for path in files for finding in check(path))
    for finding in findings:
        print(f"{finding.path}: {finding.code} {finding.message}")
    print(f"{len(findings)} problem(s) in {len(files)} file(s) checked")
    return 1 if findings else 0


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:] or ["."]))
