"""A burst of 30 Jobs into a quota of 10, watched in a browser that is never reloaded."""

from playwright.sync_api import expect

from tests.support.dashboard import Dashboard, open_browser, open_page, row
from tests.support.waiting import eventually_equal
from tidegate.adapters.kubernetes.kube.resources import JOBS

SECRET = "hunter2-in-the-environment"


def test_a_burst_is_seen_as_it_happens(tenant, cli):
    dashboard = Dashboard(cli)
    tenant.queue(cpu=10)
    jobs = [tenant.job_manifest(f"burst-{number}") for number in range(1, 31)]
    for job in jobs:
        job["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": SECRET}]

    with open_browser() as browser, open_page(browser) as page:
        page.goto(dashboard.url)
        queues = row(page, f"ClusterQueue/{tenant.name}"), row(page, f"LocalQueue/{tenant.name}/main")

        def expect_counts(admitted, pending):
            for queue in queues:
                expect(queue.locator(".number")).to_have_text([str(admitted), str(pending)])

        expect_counts(0, 0)
        tenant.plane.kubectl("apply", "-f", "-", stdin=jobs)
        expect_counts(10, 20)
        expect(queues[0]).to_contain_text("10 / 10")
        expect(page.get_by_role("img", name="Pending: 20 now")).to_be_visible()

        eventually_equal(lambda: len(tenant.running()), 10)
        first = min(tenant.running())
        tenant.finish(first)
        expect_counts(10, 19)
        queues[1].get_by_role("link", name="19", exact=True).click()
        expect(page.locator("tbody .badge")).to_have_text(["Pending"] * 19)
        page.locator("tbody th a").first.click()
        expect(page.get_by_role("region", name="Why it waits")).to_contain_text(" of 19")
        expect(page.get_by_role("region", name="Details")).to_contain_text("Job burst-")
        assert SECRET not in str(dashboard.get("workload", key=f"{tenant.name}/burst-30"))

        page.goto(f"{dashboard.url}#/workloads/{tenant.name}/{first}")
        expect(page.locator(".heading .badge")).to_have_text("Succeeded")
        tenant.delete(JOBS, first)
        expect(page.locator(".heading .badge")).to_have_text("Deleted")
        expect(page.get_by_role("region", name="Attempts")).to_contain_text("Succeeded")
