// Compiles src/*/NAME.sol into bytecode/NAME.hex, the creation code of the contract NAME.
// With no arguments it compiles every contract. ABIs go to build/, which is not committed.
import fs from "node:fs";
import path from "node:path";
import solc from "solc";

process.chdir(path.dirname(process.argv[1]));

const read = (file) => fs.readFileSync(path.join("src", file), "utf8");
const nameOf = (file) => path.basename(file, ".sol");

const deployable = fs
  .readdirSync("src", { recursive: true })
  .map((file) => file.replaceAll(path.sep, "/"))
  .filter((file) => file.endsWith(".sol") && new RegExp(`^contract ${nameOf(file)}\\b`, "m").test(read(file)));

function fileOf(name) {
  const file = deployable.find((candidate) => nameOf(candidate) === name);
  if (!file) throw new Error(`no file src/*/${name}.sol declares "contract ${name}"`);
  return file;
}

// Each contract is compiled alone, so that its bytecode does not depend on which others were named.
function compile(file) {
  const name = nameOf(file);
  const input = {
    language: "Solidity",
    sources: { [file]: { content: read(file) } },
    settings: {
      evmVersion: "paris",
      viaIR: true,
      optimizer: { enabled: true, runs: 200 },
      metadata: { bytecodeHash: "none", appendCBOR: false },
      outputSelection: { [file]: { [name]: ["abi", "evm.bytecode.object", "evm.deployedBytecode.object"] } },
    },
  };
  const output = JSON.parse(solc.compile(JSON.stringify(input), { import: (imported) => ({ contents: read(imported) }) }));
  const problems = output.errors ?? [];
  problems.forEach((problem) => console.error(problem.formattedMessage));
  if (problems.some((problem) => problem.severity === "error")) {
    process.exitCode = 1;
    return;
  }
  const { abi, evm } = output.contracts[file][name];
  fs.writeFileSync(`bytecode/${name}.hex`, `${evm.bytecode.object}\n`);
  fs.writeFileSync(`build/${name}.json`, JSON.stringify(abi));
  console.log(`${name}: ${evm.deployedBytecode.object.length / 2} bytes of runtime code`);
}

fs.mkdirSync("build", { recursive: true });
const names = process.argv.slice(2);
(names.length > 0 ? names.map(fileOf) : deployable).forEach(compile);
