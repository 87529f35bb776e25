# The bundle is the same on every platform, so it is built on the builder's own, without emulation.
FROM --platform=$BUILDPLATFORM docker.io/library/node:22-alpine AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
# Only Bull Board and what it needs stay outside the bundle. The optional packages are native code.
RUN npm run build \
 && npm ci --omit=dev --omit=optional --ignore-scripts --no-audit --no-fund \
 && mkdir -p /out/app /out/usr/local/bin \
 && cp -R LICENSE package.json dist node_modules /out/app/ \
 && ln -s ../../../app/dist/reactor.js /out/usr/local/bin/reactor

FROM docker.io/library/node:22-alpine
LABEL org.opencontainers.image.title=kube-reactor org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /out/ /
ENV NODE_ENV=production
USER 1000:1000
EXPOSE 8081 9090
ENTRYPOINT ["reactor"]
CMD ["serve"]
