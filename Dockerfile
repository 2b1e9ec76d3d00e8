# A prediction server without Paddle. docs/deployment.md describes it.
FROM python:3.13-slim AS build
# Paddle needs OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1
COPY . /source
# A run folder or model file in the build context. Without one, it is the model shipped for BACKBONE.
ARG MODEL=""
ARG BACKBONE=""
RUN mkdir /opt/model && if [ -n "$MODEL" ]; then \
        file="/source/$MODEL"; if [ -d "$file" ]; then file="$file/best.safetensors"; fi; \
        install -m 644 "$file" /opt/model/best.safetensors; \
    fi
RUN /source/tools/small_install.sh /opt/vggloc ${MODEL:+--model /opt/model} ${BACKBONE:+--backbone $BACKBONE}

FROM python:3.13-slim
COPY --from=build /opt /opt
ARG MODEL=""
ARG BACKBONE=""
ENV PATH=/opt/vggloc/bin:$PATH VGGLOC_CACHE=/opt/vggloc/cache
ENV OPTIONS="${MODEL:+--model /opt/model} ${BACKBONE:+--backbone $BACKBONE}"
USER nobody
EXPOSE 8000
CMD ["sh", "-c", "exec vggloc serve --host 0.0.0.0 $OPTIONS"]
