FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY engine engine
COPY adapters adapters
COPY workers workers
COPY cli cli
RUN python -m venv /opt/tidegate && /opt/tidegate/bin/pip install --no-cache-dir -c constraints.txt .

FROM redis:8.8.0 AS redis

FROM python:3.13-slim
# OpenShift runs it as a user of its own choice, who is in group 0.
RUN useradd --uid 65532 --user-group --create-home tidegate && chgrp 0 /home/tidegate && chmod 750 /home/tidegate
# Redis's own image runs as root unless the pod names a user, so the installation's Redis runs from this one.
COPY --from=redis /usr/local/bin/redis-server /usr/local/bin/redis-cli /usr/local/bin/
# The build fails here, and not a pod later, if something that they or redis_member.sh need is missing.
RUN redis-server --version && redis-cli --version && echo | awk 1
COPY --from=build /opt/tidegate /opt/tidegate
ENV PATH=/opt/tidegate/bin:$PATH PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
WORKDIR /home/tidegate
ENTRYPOINT ["tidegate"]
CMD ["--help"]
