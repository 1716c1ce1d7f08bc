"""Prints the licence texts of the crates that go into something we ship.

Usage: notices.py MANIFEST...

A package's manifest stands for that package, and a workspace's for all its members.
"""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

NOTICE = re.compile(r"(LICEN[CS]E|COPYING|COPYRIGHT|NOTICE)", re.IGNORECASE)
# Deep enough for the C libraries that crates such as libz-sys carry.
DEPTHS = ["*", "*/*", "*/*/*"]
RULE = "=" * 100


def dependencies(manifest: str) -> Iterator[dict[str, Any]]:
    """Build dependencies count, since openssl-src is one."""
    cargo = os.environ.get("CARGO", "cargo")
    command = [cargo, "metadata", "--locked", "--format-version=1", "--manifest-path"]
    metadata = json.loads(subprocess.check_output([*command, manifest]))
    edges = {node["id"]: node["deps"] for node in metadata["resolve"]["nodes"]}
    root = metadata["resolve"]["root"]
    waiting = [root] if root else metadata["workspace_members"]
    reached = set(waiting)
    while waiting:
        for edge in edges[waiting.pop()]:
            ships = any(use["kind"] != "dev" for use in edge["dep_kinds"])
            if ships and edge["pkg"] not in reached:
                reached.add(edge["pkg"])
                waiting.append(edge["pkg"])
    for package in metadata["packages"]:
        if package["id"] in reached and package["source"]:
            yield package


def texts(package: dict[str, Any]) -> Iterator[str]:
    folder = Path(package["manifest_path"]).parent
    for file in sorted(file for depth in DEPTHS for file in folder.glob(depth)):
        if NOTICE.match(file.name) and file.is_file() and file.suffix != ".rs":
            yield file.read_text("utf-8", "replace").strip()


def main(manifests: list[str]) -> None:
    packages = {
        f"{package['name']} {package['version']}": package
        for manifest in manifests
        for package in dependencies(manifest)
    }
    users = defaultdict(list)
    print("\nBuilt with these crates. Their licence files follow the list.\n")
    for name, package in sorted(packages.items()):
        print(f"{name}: {package['license']} {package['repository'] or ''}".rstrip())
        for text in dict.fromkeys(texts(package)):
            users[text].append(name)
    for text, names in users.items():
        print(f"\n{RULE}\n{', '.join(names)}\n{RULE}\n\n{text}")


if __name__ == "__main__":
    main(sys.argv[1:])
