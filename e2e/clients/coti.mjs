// Uses COTI's own packages against a sandbox. It reads a job as JSON on stdin, and prints what it decrypted.
import { readFileSync } from "node:fs";
import cotiEthers from "@coti-io/coti-ethers";
import sdk from "@coti-io/coti-sdk-typescript";

const { Contract, Interface, JsonRpcProvider, Wallet } = cotiEthers;

const cells = "(uint256[] value)";
const ct256 = "(uint256 ciphertextHigh, uint256 ciphertextLow)";
const messagingABI = [
  `function sendMultipartMessage(address to, (${cells} ciphertext, bytes[] signature)[] chunks)`,
  "function getMessageChunkCount(uint256 id) view returns (uint256)",
  `function getMessageChunk(uint256 id, uint256 index) view returns (${cells})`,
];
const tokenABI = new Interface([
  `function balanceOf(address account) view returns (${ct256})`,
  `function approve(address spender, (${ct256} ciphertext, bytes signature) value)`,
  `function transfer(address to, (${ct256} ciphertext, bytes signature) value)`,
]);
const gas = { gasLimit: 12_000_000 };

const job = JSON.parse(readFileSync(0, "utf8"));
const provider = new JsonRpcProvider(job.rpcUrl, undefined, { cacheTimeout: -1, pollingInterval: 50 });

async function onboard(privateKey) {
  const wallet = new Wallet(privateKey, provider);
  await wallet.generateOrRecoverAes();
  return { wallet, userKey: wallet.getUserOnboardInfo().aesKey };
}

const client = await onboard(job.clientKey);
const messaging = new Contract(job.messaging, messagingABI, client.wallet);
const token = new Contract(job.token, tokenABI, client.wallet);

let message = "";
const chunkCount = await messaging.getMessageChunkCount(job.messageId);
for (let index = 0n; index < chunkCount; index++) {
  const chunk = await messaging.getMessageChunk(job.messageId, index);
  message += await client.wallet.decryptValue({ value: [...chunk.value] });
}

// Onboarding again gives the key that the signer holds, which opens the signer's own calldata.
const signer = await onboard(job.signerKey);
const approval = await provider.getTransaction(job.approval);
const approved = sdk.decryptUint256(tokenABI.decodeFunctionData("approve", approval.data).value.ciphertext.toObject(), signer.userKey);

const chunks = [];
for (const text of job.reply) {
  chunks.push(await client.wallet.encryptValue(text, job.messaging, messaging.sendMultipartMessage.fragment.selector));
}
await (await messaging.sendMultipartMessage(signer.wallet.address, chunks, gas)).wait();

const payment = sdk.prepareIT256(BigInt(job.payment), client, job.token, token.transfer.fragment.selector);
await (await token.transfer(signer.wallet.address, payment, gas)).wait();
const balance = sdk.decryptUint256((await token.balanceOf(client.wallet.address)).toObject(), client.userKey);

console.log(JSON.stringify({ message, approved: String(approved), balance: String(balance) }));
provider.destroy();
