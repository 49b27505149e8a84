"""`tidegate doctor` tries the webhook through the API server."""

import json


def test_doctor_tells_whether_the_webhook_holds_jobs_back(installed, cli):
    def webhook(namespace):
        output = cli.run(
            "doctor", "--kubeconfig", installed.plane.kubeconfig, "-n", namespace, "-o", "json", check=False
        )
        found = json.loads(output.stdout)["items"][-1]
        return found["status"], found["finding"]

    assert webhook("default")[0] == "ok"
    assert webhook("kube-system") == ("failed", "a Job for a queue in namespace kube-system would start without quota")
    installed.adapter.kill()
    status, finding = webhook("default")
    assert status == "failed"
    assert "cannot be created" in finding
