"""chart_test.py IMAGE.oci.tar COMMANDS: installs the chart by the manual's commands, and runs it.

It needs root, and a network of its own. The GPUs are simulated.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
import urllib.request
from pathlib import Path

from api_server import ApiServer, eventually
from pods import Image, Pod

ARCHIVE, COMMANDS = Path(sys.argv.pop(1)), sys.argv.pop(1)
ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "packaging/helm/peerproof"
SIMULATED = ["--profile=demo", "--machine=no-p2p-2", "--set=stall=30s"]


def make_jobs_image(root):
    """Takes peerproof out of the image, and puts this machine's UCX in."""
    shutil.rmtree(root / "opt/peerproof")
    (root / "opt/peerproof").mkdir()
    (ucx,) = Path("/usr/lib").glob("*/libucp.so.0")
    needed = re.findall(r"=> (\S+)", subprocess.check_output(["ldd", ucx], text=True))
    for library in [ucx, *needed]:
        shutil.copy(library, root / ucx.parent.relative_to("/"))


class Chart(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.folder.chmod(0o755)
        cls.server = ApiServer(cls.folder)
        cls.addClassCleanup(cls.server.stop)
        cls.server.await_start()
        gpus = {"nvidia.com/gpu.present": "true"}
        for name, labels in (("gpu-a", gpus), ("gpu-b", gpus), ("no-gpus", {})):
            metadata = {"name": name, "labels": labels}
            status = {"conditions": [{"type": "Ready", "status": "True"}], "capacity": {"cpu": "8"}}
            cls.server.create(
                {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status}
            )

        (cls.folder / ARCHIVE.name).symlink_to(ARCHIVE)
        (cls.folder / "packaging").symlink_to(ROOT / "packaging")
        names = {"REGISTRY": f"oci:{cls.folder}", "REPOSITORY": "ours", "JOB_IMAGE": "jobs:1"}
        environment = cls.server.environment | names
        subprocess.run(["bash", "-ec", COMMANDS], cwd=cls.folder, env=environment, check=True)
        cls.server.kubectl("create", "serviceaccount", "default")
        layout = f"{cls.folder}/peerproof:0.1.0"
        cls.images = {name: Image(layout, cls.folder / name) for name in ("ours:0.1.0", "jobs:1")}
        make_jobs_image(cls.images["jobs:1"].root)

    def helm(self, *arguments):
        command = ["helm", *arguments, "--namespace=peerproof"]
        return subprocess.run(command, env=self.server.environment, capture_output=True, text=True)

    def upgrade(self, **values):
        flags = [f"--set-json={key.replace('_', '.')}={json.dumps(values[key])}" for key in values]
        ended = self.helm("upgrade", "peerproof", CHART, "--reuse-values", *flags)
        self.assertEqual(ended.returncode, 0, ended.stderr)

    def only(self, kind):
        (found,) = self.server.get(kind)["items"]
        return found

    def pod(self, template, name, node, index=0):
        name = f"{self._testMethodName[5:20].replace('_', '-')}-{name}"
        disk = self.folder / self._testMethodName / node
        return Pod(self.server, self.images, template, name, disk, index)

    def monitor(self, node):
        self.upgrade(monitor_intervalSeconds=1, monitor_port=9464 + (node == "gpu-b"))
        pod = self.pod(self.only("daemonsets")["spec"]["template"], "monitor-" + node, node)
        running = pod.start()
        self.addCleanup(running.communicate)
        self.addCleanup(running.kill)
        return pod

    def await_condition(self, node, status):
        def matching():
            conditions = self.server.get("node", node)["status"]["conditions"]
            found = {each["type"]: each for each in conditions}
            self.assertIn("Ready", found)
            own = found.get("GPUInterconnectProblem", {})
            return own.get("status") == status and own

        return eventually(matching)

    def check(self, name, *arguments):
        """A periodic check of gpu-a, whose run is then made to look like one on hardware."""
        self.upgrade(periodic_args=["p2p", *SIMULATED, f"--run-id={name}", *arguments], jobImage="")
        jobs = self.server.get("cronjobs")["items"]
        (job,) = (each for each in jobs if "gpu-a" in each["metadata"]["annotations"].values())
        pod = self.pod(job["spec"]["jobTemplate"]["spec"]["template"], name, "gpu-a")
        running = pod.start()
        output = running.communicate()[0]
        journal = pod.volumes["state"] / "runs" / name / "journal.jsonl"
        entries = [json.loads(line) for line in journal.read_text().splitlines()]
        entries[0] |= {"evidence": "hardware", "faults": []}
        journal.write_text("".join(json.dumps(e) + "\n" for e in entries if e["event"] != "fired"))
        return running.returncode, output, pod.message.read_text()

    def test_acceptance_joins_its_nodes_in_the_jobs_image(self):
        key = self.server.get("secret", "peerproof-acceptance")["data"]
        first_name = self.only("jobs")["metadata"]["name"]
        between_nodes = ["pair-transfer", "--set=pair-transfer.interface=lo"]
        self.upgrade(acceptance_args=["p2p", *between_nodes, *SIMULATED], jobImage="jobs:1")
        self.assertEqual(self.server.get("secret", "peerproof-acceptance")["data"], key)
        job = self.only("jobs")
        self.assertNotEqual(job["metadata"]["name"], first_name)
        template = job["spec"]["template"]
        self.assertEqual(template["spec"]["subdomain"], self.only("services")["metadata"]["name"])

        pods = []
        for index, node in enumerate(("gpu-a", "gpu-b")):
            self.monitor(node)
            pods.append(self.pod(template, f"node-{index}", node, index))
            with pods[-1].hosts.open("a") as hosts:
                print(f"127.0.0.1 {job['metadata']['name']}-0.peerproof-acceptance", file=hosts)
        running = [pod.start() for pod in pods]
        outputs = [each.communicate()[0] for each in running]
        self.assertEqual([each.returncode for each in running], [0, 0], outputs)
        self.assertIn("on 2 nodes", outputs[0])
        self.assertRegex(pods[0].message.read_text(), "^PASS 4 GPUs")
        (report,) = pods[0].volumes["state"].glob("runs/*/report.json")
        report = json.loads(report.read_text())
        self.assertEqual([node["host"] for node in report["nodes"]], ["gpu-a", "gpu-b"])
        passed = {each["name"] for each in report["cases"] if each["status"] == "pass"}
        self.assertIn("node0/gpu0->node1/gpu0/push-blocks/ucx", passed)

    def test_condition_and_metrics_follow_the_periodic_check(self):
        self.monitor("gpu-a")
        self.await_condition("gpu-a", "Unknown")
        self.assertEqual(self.check("healthy")[0], 0)
        self.await_condition("gpu-a", "False")

        fault = "--inject=drop:src=0,dst=1,mechanism=staged"
        status, output, message = self.check("faulty", fault)
        self.assertEqual(status, 1, output)
        self.assertRegex(message, "^FAIL gpu0->gpu1: data.never-arrived")
        self.assertRegex(self.await_condition("gpu-a", "True")["message"], "^FAIL gpu0->gpu1: ")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open("http://127.0.0.1:9464/metrics.txt") as reply:
            self.assertEqual(reply.headers.get_content_type(), "text/plain")
            metrics = reply.read().decode()
        self.assertRegex(metrics, r'peerproof_verdict\{.*verdict="fail".*\} 1')
        subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)

        self.assertEqual(self.check("mended")[0], 0)
        self.await_condition("gpu-a", "False")

    def test_monitor_may_change_one_condition_of_one_node(self):
        token = self.monitor("gpu-b").token()

        def allowed(node, patch):
            # kubectl would read the node first, which the monitor may not.
            url = f"https://127.0.0.1:6443/api/v1/nodes/{node}/status"
            words = ["--cacert", self.server.certificate, "--oauth2-bearer", token, "-XPATCH"]
            words += ["-H", "Content-Type: application/strategic-merge-patch+json", url]
            command = ["curl", "-s", "--noproxy", "*", *words, "--data", json.dumps(patch)]
            return json.loads(subprocess.check_output(command))["kind"] == "Node"

        def condition(name):
            return {"status": {"conditions": [{"type": name, "status": "Unknown"}]}}

        # The server takes a moment to load a policy.
        eventually(lambda: not allowed("no-gpus", condition("GPUInterconnectProblem")))
        self.assertTrue(allowed("gpu-b", condition("GPUInterconnectProblem")))
        self.assertFalse(allowed("gpu-b", condition("Ready")))
        self.assertFalse(allowed("gpu-b", {"status": {"capacity": {"cpu": "1"}}}))
        self.assertFalse(allowed("gpu-b", {"metadata": {"labels": {"a": "b"}}}))
        self.assertNotEqual(self.server.attempt("get", "secrets", "--token", token).returncode, 0)

    def test_pods_get_gpus_only_from_the_scheduler_and_are_confined(self):
        checks = [each["spec"]["jobTemplate"] for each in self.server.get("cronjobs")["items"]]
        self.assertEqual(len(checks), 2)
        monitor = self.only("daemonsets")["spec"]["template"]["spec"]
        self.assertNotIn("nvidia.com/gpu", json.dumps(monitor["containers"]))
        self.assertNotIn("NVIDIA_VISIBLE_DEVICES", json.dumps(self.images["ours:0.1.0"].config))

        self.server.kubectl("create", "namespace", "strict")
        self.server.kubectl("create", "serviceaccount", "default", "--namespace=strict")
        self.server.kubectl(
            "label", "namespace", "strict", "pod-security.kubernetes.io/enforce=restricted"
        )
        for job in [*checks, self.only("jobs")]:
            spec = job["spec"]["template"]["spec"]
            self.assertNotIn("nodeName", spec)
            self.assertEqual(spec["containers"][0]["resources"]["limits"], {"nvidia.com/gpu": "8"})
            pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "tried"}, "spec": spec}
            trial = ["create", "--namespace=strict", "--dry-run=server", "-f-"]
            self.assertIn("hostPath", self.server.attempt(*trial, text=json.dumps(pod)).stderr)
            # That one directory is all that the strictest level objects to.
            spec["volumes"][0] = {"name": "state", "emptyDir": {}}
            self.server.kubectl(*trial, text=json.dumps(pod))

    def test_values_are_checked_and_stay_text(self):
        for wrong in ("gpusPerNode=0", "acceptance.node=3", "stateDirectory=relative"):
            ended = self.helm("template", CHART, "--set", wrong)
            self.assertNotEqual(ended.returncode, 0, wrong)
        awkward = '--set=command.run=echo "a: b" #c {{ d }}\n- e'
        self.upgrade(acceptance_args=[awkward])
        container = self.only("jobs")["spec"]["template"]["spec"]["containers"][0]
        self.assertEqual(container["args"][-1], awkward)


if __name__ == "__main__":
    unittest.main()
