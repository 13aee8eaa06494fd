# The gateway. See docs/guides/gateway.md.
FROM node:22-slim AS build
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ./
COPY scripts scripts
COPY src src
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:22-slim
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
USER node
WORKDIR /home/node
ENV NODE_ENV=production A2A_INTEROP_HOST=0.0.0.0
EXPOSE 8080
ENTRYPOINT ["node", "/app/dist/cli/main.js", "gateway"]
