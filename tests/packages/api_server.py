"""A real etcd and kube-apiserver on loopback, with no controllers, scheduler or kubelet."""

import json
import os
import subprocess
import time

PORT = 6443


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not so after {seconds} s")
        time.sleep(0.2)
    return result


class ApiServer:
    def __init__(self, folder):
        self.certificate = folder / "certificates/apiserver.crt"
        key = folder / "accounts.key"
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
        (folder / "tokens.csv").write_text("admin-token,admin,1,system:masters\n")
        commands = [
            ["etcd", f"--data-dir={folder}/etcd"],
            [
                "kube-apiserver",
                "--etcd-servers=http://127.0.0.1:2379",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                f"--secure-port={PORT}",
                f"--cert-dir={self.certificate.parent}",
                f"--token-auth-file={folder}/tokens.csv",
                "--authorization-mode=RBAC",
                "--service-cluster-ip-range=10.0.0.0/24",
                "--service-account-issuer=https://localhost",
                f"--service-account-key-file={key}",
                f"--service-account-signing-key-file={key}",
            ],
        ]
        with (folder / "servers.log").open("w") as log:
            self.servers = [subprocess.Popen(each, stdout=log, stderr=log) for each in commands]
        cluster = {
            "server": f"https://127.0.0.1:{PORT}",
            "certificate-authority": str(self.certificate),
        }
        settings = {
            "clusters": [{"name": "here", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": "admin-token"}}],
            "contexts": [{"name": "here", "context": {"cluster": "here", "user": "admin"}}],
            "current-context": "here",
        }
        (folder / "config").write_text(json.dumps(settings))
        self.environment = {**os.environ, "HOME": str(folder), "KUBECONFIG": f"{folder}/config"}

    def await_start(self):
        eventually(lambda: self.attempt("get", "--raw", "/readyz").returncode == 0, 120)

    def stop(self):
        for server in self.servers:
            server.kill()
            server.wait()

    def attempt(self, *arguments, text=None):
        command = ["kubectl", "--namespace=peerproof", *arguments]
        return subprocess.run(
            command, env=self.environment, input=text, capture_output=True, text=True
        )

    def kubectl(self, *arguments, text=None):
        ended = self.attempt(*arguments, text=text)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "--output=json"))

    def create(self, made):
        return json.loads(self.kubectl("create", "-f-", "-ojson", text=json.dumps(made)))
