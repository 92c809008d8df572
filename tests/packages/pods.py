"""Does a kubelet's part for the chart's pods: their volumes, variables and containers.

Each container is the image's own files under bubblewrap, as the user that its pod names.
"""

import base64
import json
import re
import subprocess
from pathlib import Path

from api_server import PORT


class Image:
    def __init__(self, layout, folder):
        subprocess.run(["umoci", "unpack", "--image", layout, folder], check=True)
        folder.chmod(0o755)
        self.root = folder / "rootfs"
        stat = ["skopeo", "inspect", "--config", f"oci:{layout}"]
        self.config = json.loads(subprocess.check_output(stat))["config"]


class Pod:
    """One made from a template, and bound to a node whose disk is the folder `disk`."""

    def __init__(self, server, images, template, name, disk, index=0):
        self.server, self.images, self.disk = server, images, disk
        annotations = {"batch.kubernetes.io/job-completion-index": str(index)}
        self.made = server.create(
            {
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": {"name": name, "annotations": annotations},
                "spec": {**template["spec"], "nodeName": disk.name},
            }
        )
        self.folder = disk / "pods" / name
        self.folder.mkdir(parents=True)
        self.message = self.folder / "termination-log"
        self.message.touch()
        self.message.chmod(0o666)
        self.hosts = self.folder / "hosts"
        self.hosts.write_text("127.0.0.1 localhost\n")
        self.volumes = {each["name"]: self.volume(each) for each in self.made["spec"]["volumes"]}

    def volume(self, declared):
        if host := declared.get("hostPath"):
            path = self.disk / host["path"].lstrip("/")
            if host["type"] == "DirectoryOrCreate":
                path.mkdir(parents=True, exist_ok=True)
            assert path.is_dir(), "the pod would wait for " + host["path"]
            return path
        path = self.folder / declared["name"]
        path.mkdir()
        path.chmod(0o777)
        if "projected" in declared:
            (path / "ca.crt").write_text(self.server.certificate.read_text())
            (path / "token").write_text(self.token())
        return path

    def token(self):
        bound = ["--bound-object-kind=Pod", "--bound-object-name", self.made["metadata"]["name"]]
        return self.server.kubectl(
            "create", "token", self.made["spec"]["serviceAccountName"], *bound
        )

    def value(self, variable):
        source = variable.get("valueFrom", {})
        if secret := source.get("secretKeyRef"):
            data = self.server.get("secret", secret["name"])["data"]
            return base64.b64decode(data[secret["key"]]).decode()
        if field := source.get("fieldRef"):
            found = self.made
            for quoted, plain in re.findall(r"\['(.*)'\]|(\w+)", field["fieldPath"]):
                found = found[quoted or plain]
            return found
        return variable["value"]

    def command(self, container):
        image = self.images[container["image"]]
        variables = dict(entry.split("=", 1) for entry in image.config["Env"])
        variables |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(PORT)}
        variables |= {each["name"]: self.value(each) for each in container["env"]}
        words = container.get("command", image.config["Entrypoint"]) + container.get("args", [])
        words = [re.sub(r"\$\((\w+)\)", lambda name: variables[name[1]], word) for word in words]

        flags = ["--die-with-parent", "--unshare-pid", "--unshare-uts", "--cap-drop", "ALL"]
        flags += ["--hostname", self.made["metadata"]["name"], "--clearenv"]
        # Each folder by itself, so that mount points can be made beside them.
        for part in image.root.iterdir():
            if part.is_symlink():
                flags += ["--symlink", part.readlink(), Path("/", part.name)]
            elif part.name in ("usr", "opt"):
                flags += ["--ro-bind", part, Path("/", part.name)]
        flags += ["--dev", "/dev", "--proc", "/proc", "--ro-bind", self.hosts, "/etc/hosts"]
        flags += ["--ro-bind", "/sys", "/sys", "--bind", self.message, "/dev/termination-log"]
        for mount in container["volumeMounts"]:
            source = self.volumes[mount["name"]] / mount.get("subPath", "")
            flags += [
                "--ro-bind" if mount.get("readOnly") else "--bind",
                source,
                mount["mountPath"],
            ]
        for name, value in variables.items():
            flags += ["--setenv", name, value]
        context = self.made["spec"]["securityContext"] | container["securityContext"]
        user = [f"--reuid={context['runAsUser']}", f"--regid={context['runAsGroup']}"]
        return ["setpriv", *user, "--clear-groups", "bwrap", *flags, "--remount-ro", "/", *words]

    def start(self):
        for container in self.made["spec"].get("initContainers", []):
            subprocess.run(self.command(container), check=True)
        command = self.command(self.made["spec"]["containers"][0])
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
