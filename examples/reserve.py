"""Holds quota for work that this process does itself, and gives way when it is preempted. In this folder:

tidegate dev -f queues.yaml
python reserve.py
"""

import time

from tidegate.engine import Client

with Client() as client, client.reserve(queue="team-a", requests={"cpu": 4, "memory": "8Gi"}) as quota:
    print(f"admitted by {quota.admission.cluster_queue}")
    for epoch in range(3):
        if quota.evicted:
            quota.requeue()
        time.sleep(0.1)
        print(f"epoch {epoch} done")
