# Build from the repository's root: docker build -f docker/Dockerfile -t scenekb .
FROM python:3.12-slim AS build
RUN python -m venv /opt/scenekb
COPY . /source
# "[ray]" adds inference on a cluster, and "[ultralytics]" YOLO and FastSAM.
ARG EXTRAS=""
RUN /opt/scenekb/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source${EXTRAS}"

FROM python:3.12-slim
COPY --from=build /opt/scenekb /opt/scenekb
RUN useradd --system --uid 10001 --home-dir /var/lib/scenekb scenekb \
    && install -d -o scenekb -g scenekb /var/lib/scenekb /var/cache/scenekb
USER 10001
ENV PATH=/opt/scenekb/bin:$PATH \
    SCENEKB_HOME=/var/lib/scenekb \
    SCENEKB_CACHE=/var/cache/scenekb \
    HF_HOME=/var/cache/scenekb/huggingface \
    NUMBA_CACHE_DIR=/var/cache/scenekb/numba \
    SCENEKB_HOST=0.0.0.0 \
    SCENEKB_PORT=8420
EXPOSE 8420
# The first start downloads and converts the models.
HEALTHCHECK --interval=30s --timeout=15s --start-period=15m CMD ["scenekb", "status", "--check"]
ENTRYPOINT ["scenekb"]
CMD ["serve"]
