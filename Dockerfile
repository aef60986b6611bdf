FROM python:3.13-slim AS build
COPY requirements.txt /source/
RUN python -m venv /opt/comitia \
    && /opt/comitia/bin/pip install --no-cache-dir --requirement /source/requirements.txt
COPY . /source/
RUN /opt/comitia/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.13-slim
# Any user id may write the volumes. What the service puts in them is private to that id.
RUN useradd --uid 10001 --create-home comitia \
    && install -d -o comitia -m 777 /data /blobs /dask-tls \
    && install -d -o comitia -m 755 /var/cache/comitia
COPY --from=build /opt/comitia /opt/comitia
USER 10001
# The kernels are compiled for the CPU that builds the image. Where this cache is read-only, the
# service works on a copy in /data. Another kind of CPU compiles its own when it starts.
ENV PATH=/opt/comitia/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/comitia \
    COMITIA_DATA_DIR=/data \
    COMITIA_HOST=0.0.0.0
RUN python -c "from comitia_service.workers.tasks import warm_up; warm_up()"
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=90s CMD ["comitia-service", "ready"]
ENTRYPOINT ["comitia-service"]
CMD ["serve"]
