// Asks a Berth server where an application goes, and what its configuration is.
//
//   npm install "$(npm pack .. --silent)" && npx tsc && node main.js 127.0.0.1:7470
import { problems, reason } from "@berth-io/sdk/errors";
import { ConfigRender } from "@berth-io/sdk/v1/config";
import { IntentResolver } from "@berth-io/sdk/v1/intent";
import { Inventory } from "@berth-io/sdk/v1/inventory";
import { ConnectError, createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";

const transport = createGrpcTransport({ baseUrl: `http://${process.argv[2] ?? "127.0.0.1:7470"}` });
const inventory = createClient(Inventory, transport);
const intents = createClient(IntentResolver, transport);
const configs = createClient(ConfigRender, transport);

await inventory.importClusters({
  document: "provider,name,region\naws,paris,eu\naws,ohio,us\n",
  format: "csv",
  requestId: crypto.randomUUID(),
});

const file = { content: { case: "text", value: "allOf: [{selector: region=eu}]" } } as const;
for await (const { part } of intents.streamResolveIntent({ request: { file } })) {
  for (const cluster of part?.selected ?? []) {
    console.log(`selected ${cluster.provider}/${cluster.name}`);
  }
}

const { files } = await configs.renderConfig({
  files: [{ name: "app.yaml", format: "json", base: { content: { case: "text", value: "{port: 80, debug: true}" } } }],
  overrides: [{ name: "prod.yaml", content: { case: "text", value: "debug: false" } }],
});
console.log(`rendered ${files[0].content.value}`);

try {
  await inventory.getCluster({ provider: "aws", name: "pariss" });
} catch (error) {
  if (!(error instanceof ConnectError) || reason(error) !== "NOT_FOUND") throw error;
  console.log(`refused: ${error.rawMessage}`);
}

try {
  await inventory.importClusters({ document: "name,weight\nlyon,heavy\n" });
} catch (error) {
  if (problems(error).length === 0) throw error;
  console.log(`${reason(error)} at line ${problems(error)[0].line}`);
}
