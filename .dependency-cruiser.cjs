const forbid = (name, from, to) => ({ name, severity: "error", from: { path: from }, to });

/** Imports run one way: cli → handlers, workers → infra → domain. */
module.exports = {
  forbidden: [
    forbid("domain-stands-alone", "^domain/", { path: "^(infra|handlers|workers|cli)/" }),
    forbid("domain-does-no-io", "^domain/", { dependencyTypes: ["core"] }),
    forbid("infra-knows-no-caller", "^infra/", { path: "^(handlers|workers|cli)/" }),
    forbid("handlers-know-no-worker", "^handlers/", { path: "^(workers|cli)/" }),
    forbid("workers-know-no-handler", "^workers/", { path: "^(handlers|cli)/" }),
    forbid("source-knows-no-test", "^(?!test/)", { path: "^test/" }),
    forbid("no-cycles", "", { circular: true }),
    forbid("workers-has-no-loose-file", "", { path: "^workers/[^/]+$" }),
  ],
  options: { doNotFollow: { path: "node_modules" }, tsPreCompilationDeps: true },
};
