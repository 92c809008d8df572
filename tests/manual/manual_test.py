"""manual_test.py BUILD_DIR: holds the manual to the program."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from pages import FENCED, PAGES, ROOT, blocks, commands

BUILD = Path(sys.argv.pop(1)).resolve()
PROGRAM = BUILD / "bin/peerproof"
# tests/sdk runs the commands of these pages, which compile.
GUIDES = {"writing-a-plugin.md", "writing-a-backend.md"}
SAMPLES = {
    "dmesg.txt": "NVRM: Xid (PCI:0000:3b:00): 79, pid=41, GPU has fallen off the bus.\n",
    "job.out": "RuntimeError: CUDA error: unspecified launch failure\n",
    "topo.txt": "\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tPHB\t0-7\nGPU1\tPHB\t X \t0-7\n",
}


def says(*arguments):
    return subprocess.run([PROGRAM, *arguments], capture_output=True, text=True)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(unittest.TestCase):
    def folder(self):
        made = tempfile.TemporaryDirectory()
        self.addCleanup(made.cleanup)
        return Path(made.name)

    def environment(self, home):
        tools = home / "tools"
        double = (BUILD / "tests/engine-files/engine_double.py").read_text()
        for name in ("llama-server", "vllm", "sglang/launch_server.py"):
            (tools / name).parent.mkdir(parents=True, exist_ok=True)
            (tools / name).write_text(f"#!{sys.executable} -S\n{double}")
            (tools / name).chmod(0o755)
        path = [Path(__file__).parent, tools, BUILD / "tests/command-stand-ins", os.environ["PATH"]]
        return {
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
            "PATH": ":".join(map(str, path)),
            "PYTHONPATH": str(tools),
            "REAL_PEERPROOF": str(PROGRAM),
            "HOME": str(home),
            "XDG_STATE_HOME": str(home / "state"),
            "PEERPROOF_CONFIG_DIR": str(home / "etc"),
            "ACT": "pass",
            "FIRST_HOST": "localhost",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "OMPI_MCA_hwloc_base_binding_policy": "none",
            "OMPI_MCA_oob_tcp_if_include": "lo",
        }

    def test_each_command_exits_as_the_page_says(self):
        for page in (page for page in PAGES if page.name not in GUIDES):
            home = self.folder()
            environment = self.environment(home)
            for name, text in SAMPLES.items():
                (home / name).write_text(text)
            for line in commands(page, "sh"):
                with self.subTest(page=page.name, command=line):
                    ended = subprocess.run(
                        ["bash", "-c", line],
                        cwd=home,
                        env=environment,
                        capture_output=True,
                        text=True,
                    )
                    stated = re.search(r"# exits (\d)", line)
                    expected = int(stated[1]) if stated else 0
                    self.assertEqual(ended.returncode, expected, ended.stdout + ended.stderr)

    def test_every_other_kind_of_command_has_its_check(self):
        checks = (ROOT / "packaging/packages/check-packages").read_text()
        for page in PAGES:
            for fence, _ in FENCED.findall(page.read_text()):
                if fence.startswith("sh "):
                    self.assertIn(f"check_{fence[3:]}()", checks)
                else:
                    self.assertIn(fence, ("sh", "toml", "toml machine", "cpp", "text", ""))

    def test_each_profile_and_machine_is_valid(self):
        file = self.folder() / "shown.toml"
        for fence, command in (("toml", ["validate"]), ("toml machine", ["devices", "--machine"])):
            for text in (text for page in PAGES for text in blocks(page, fence)):
                file.write_text(text)
                ended = says(*command, file)
                self.assertEqual(ended.returncode, 0, text + ended.stderr)

    def test_each_flag_and_code_in_the_prose_exists(self):
        reference = (ROOT / "docs/reference.md").read_text()
        others = {"--no-kill", "--enable-recovery", "--no_python", "--verbose", "--help", "--jobs"}
        others |= {"--report-api-errors"}
        for page in PAGES:
            for quoted in re.findall(r"`([^`\n]+)`", FENCED.sub("", page.read_text())):
                first = quoted.split()[0]
                is_code = re.fullmatch(r"(data|link|pcie|nvlink|transfer|cuda)\.[a-z-]+", quoted)
                if (first.startswith("--") and first not in others) or is_code:
                    self.assertRegex(reference, rf"[` ]{re.escape(first)}[` ]", page.name)

    def test_each_link_leads_somewhere(self):
        for page in [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]:
            for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / file if file else page
                self.assertTrue(target.exists(), f"{page.name}: {file}")
                if anchor:
                    self.assertIn(anchor, anchors(target), page.name)

    @unittest.skipUnless((BUILD / "lib/peerproof/plugins/cuda.so").exists(), "it has CUDA's codes")
    def test_the_reference_is_current(self):
        generator = ROOT / "packaging/packages/manual/reference.py"
        made = subprocess.check_output([sys.executable, generator, PROGRAM], text=True)
        self.assertEqual(made, (ROOT / "docs/reference.md").read_text(), "run ./dev reference")

    def test_the_manual_stays_short(self):
        self.assertLess(sum(len(page.read_text().split()) for page in PAGES), 17_000)

    def test_the_chart_has_the_programs_version(self):
        version = says("--version").stdout.split()[-1]
        chart = (ROOT / "packaging/helm/peerproof/Chart.yaml").read_text()
        self.assertIn(f"appVersion: {version}\n", chart)


if __name__ == "__main__":
    if not shutil.which("mpirun"):
        sys.exit("The manual's commands need Open MPI.")
    unittest.main()
