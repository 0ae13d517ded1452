# docker build -t phonotact .
# docker build -t phonotact:audio --build-arg EXTRAS=audio .

FROM python:3.11-slim AS build
ARG EXTRAS=""
ARG PIP_INDEX_URL
WORKDIR /source
COPY pyproject.toml README.md ./
COPY app app
COPY migrations migrations
RUN python -m venv /opt/phonotact \
    && /opt/phonotact/bin/pip install --no-cache-dir ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim
COPY --from=build /opt/phonotact /opt/phonotact
RUN useradd --uid 10001 --home-dir /data --create-home phonotact
# All that the service writes goes to /data and /tmp, so the rest can be read-only.
# Compiled kernels stay out of the volume, where they would outlive the code that they came from.
ENV PATH=/opt/phonotact/bin:$PATH \
    PYTHONDONTWRITEBYTECODE=1 \
    HOME=/data \
    NUMBA_CACHE_DIR=/tmp/numba \
    XDG_DATA_HOME=/data
USER 10001
VOLUME /data
EXPOSE 8000
# The probe must not go through a proxy that the environment names.
HEALTHCHECK --interval=10s --timeout=5s --start-period=90s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz', timeout=4)"]
ENTRYPOINT ["phonotact"]
CMD ["serve", "--host", "0.0.0.0"]
