// Drives one of our servers with the official MCP client, which checks every structured
// result against the tool's output schema and throws if it does not fit.
//
//     node mcp.mjs PROGRAM
//
// It prints the tool list, then answers each line {"name", "arguments"} on stdin with one line.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const print = (value) => console.log(JSON.stringify(value));

const client = new Client({ name: "typescript", version: "1.0.0" });
client.onerror = (error) => print({ thrown: String(error) });
await client.connect(new StdioClientTransport({ command: process.argv[2], env: process.env }));

const { tools } = await client.listTools();
const { resources: hasResources, prompts: hasPrompts } = client.getServerCapabilities();
const resources = hasResources ? (await client.listResources()).resources : [];
const prompts = hasPrompts ? (await client.listPrompts()).prompts : [];
for (const { uri } of resources) {
  JSON.parse((await client.readResource({ uri })).contents[0].text);
}
for (const { name, arguments: wanted } of prompts) {
  await client.getPrompt({ name, arguments: Object.fromEntries(wanted.map((each) => [each.name, "COTI/USDC.e"])) });
}
print({ tools, resources: resources.length, prompts: prompts.length });

for await (const line of createInterface({ input: process.stdin })) {
  print(await client.callTool(JSON.parse(line)).catch((error) => ({ thrown: String(error) })));
}
await client.close();
