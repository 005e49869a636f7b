# Build from the package's root, after `npm run build`: docker build -f deploy/Dockerfile -t weighbridge:0.2.0 .
ARG BASE_IMAGE=node:22-bookworm
FROM ${BASE_IMAGE}
COPY package.json /app/package.json
COPY dist/ /app/dist/
# A number, so that runAsNonRoot can be checked. A cluster may assign any other, as OpenShift does.
USER 1000
