# Build from the project's root: docker build -f docker/Dockerfile -t spanscore .
FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /src
COPY pyproject.toml uv.lock README.md ./
COPY src ./src
RUN UV_PROJECT_ENVIRONMENT=/opt/spanscore \
    uv sync --frozen --extra lake --no-dev --no-editable --no-cache --compile-bytecode

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home spanscore && install -d -o spanscore -g spanscore /data
COPY --from=build /opt/spanscore /opt/spanscore
ENV PATH=/opt/spanscore/bin:$PATH
USER 10001
WORKDIR /data
# The models go under the home folder, so the container needs no network to score.
RUN spanscore fetch-models
VOLUME /data
EXPOSE 4317 4318
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 4318); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["spanscore"]
# Needs SPANSCORE_TOKEN, or --allow-anonymous after these flags.
CMD ["serve", "--host", "0.0.0.0"]
