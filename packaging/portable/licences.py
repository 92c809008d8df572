"""licences.py ENVIRONMENT TREE CUDA_VERSION: lists what TREE holds of others' work, with texts."""

import json
import shutil
import sys
from pathlib import Path

# Headers and static libraries, which leave no file of their own in the tree.
COMPILED_IN = ("cli11", "fmt", "libboost-headers", "libstdcxx", "nlohmann_json", "spdlog",
               "tomlplusplus", "ucx")  # fmt: skip


def main(environment: Path, tree: Path, cuda_version: str) -> None:
    bundled = {
        "lib/" + file.name.replace("-peerproof", "")
        for file in tree.glob("lib/peerproof/libraries/*")
    }
    # The packages of the other components depend on the one that has the libraries.
    if not bundled:
        return
    folder = tree / "share/doc/peerproof/licences"
    rows = []
    for record in sorted(environment.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        name = package["name"]
        if name == "libstdcxx":
            # Its licence is that of the compiler's own static library, which is the one in use.
            package["version"] = next(environment.glob("lib/gcc/*/*/libstdc++.a")).parent.name
        if name in COMPILED_IN or bundled.intersection(package["files"]):
            rows.append(f"| {name} | {package['version']} | {package['license']} |")
            source = Path(package["extracted_package_dir"])
            for texts in (source / "info/licenses", source / "share/licenses"):
                for text in filter(Path.is_file, texts.rglob("*")):
                    copy = folder / name / text.relative_to(texts)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(text, copy)
    if cuda_version:
        rows.append(f"| CUDA runtime | {cuda_version} | NVIDIA's CUDA Toolkit EULA |")
    heading = [
        "# Others' work in these packages\n",
        "The texts are in the folders beside this file. All but the CUDA runtime are conda-forge's",
        "builds, whose recipes name the source. peerproof itself has no licence yet.\n",
        "| Library | Version | Licence |",
        "| --- | --- | --- |",
    ]
    (folder / "README.md").write_text("\n".join(heading + rows) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
