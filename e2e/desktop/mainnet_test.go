//go:build linux

package desktop

import (
	"fmt"
	"math/big"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/ethclient"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/manifest"
)

// feedHost exists only in the owner's proxy. A fixed name, unlike a free port, lets Go keep the build.
const feedHost = "feeds.invalid"

// mainnetPrograms builds the programs with a mainnet manifest that a sandbox's chain satisfies. Only
// chain ids, code hashes and feed addresses differ from the release.
func mainnetPrograms(t *testing.T) string {
	path := filepath.Join(check.Must(testkit.Root()), "runtime", "manifest", "manifest.go")
	source, mainnet, sandbox := string(check.Must(os.ReadFile(path))), manifest.Mainnet(), manifest.Sandbox()
	for _, swap := range [][2]string{
		// An owner's key refuses to sign for the sandbox's id, so the sandbox gives its id up.
		{fmt.Sprint(" ", sandbox.ChainID), fmt.Sprint(" ", sandbox.ChainID+1)},
		{fmt.Sprint(" ", mainnet.ChainID), fmt.Sprint(" ", sandbox.ChainID)},
		{"(_ Key, recorded string) string { return recorded }", "(key Key, _ string) string { return sandboxCodeHashes[key] }"},
		{mainnet.CarbonURL, "http://" + feedHost + "/carbon"},
		{mainnet.HyperliquidURL, "http://" + feedHost + "/hyperliquid"},
	} {
		if count := strings.Count(source, swap[0]); count != 1 {
			t.Fatalf("%s holds %q %d times", path, swap[0], count)
		}
		source = strings.Replace(source, swap[0], swap[1], 1)
	}
	return testkit.BuildChanged(t, "mainnet", map[string]string{path: source})
}

func TestAKeyFromTheKeychainSignsAnAgentsSwap(t *testing.T) {
	t.Parallel()
	o, k := newOwner(t), newKey(t)
	o.Programs, o.chain, o.wallet = mainnetPrograms(t), testkit.Sandbox(t, "--orders", "10").Chain, k.address()
	testkit.Check(t, o.chain.Control.Fund(o.wallet))
	chainURL := check.Must(url.Parse(o.chain.URL))
	o.feeds.Store(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(chainURL) }})
	o.StartTray()
	o.StartKeyring()

	// The first run is on a node that is down, named by a variable that later runs do not have.
	plain := slices.Clone(o.Env)
	o.useOwnNode()
	testkit.Check(t, config.WriteProfile(o.State, config.Profile{}))
	o.launch()
	w := o.importKey(k)
	w.sees("Choose a passphrase")
	w.choosePassphrase()
	o.quit()
	o.Env = plain

	o.launch()
	w = o.panel()
	w.sees("Locked")
	w.enter(passphrase)
	w.sees("Key in the keychain", "Balances stale")
	w.clickOn("Settings")
	w.sees("Node")
	w.clickOn("Change…")
	w.sees("RPC address")
	w.Press("ctrl+a")
	w.enter(o.chain.URL)
	question := o.review("Change settings", chainURL.Host)
	question.shot("mainnet-node")
	question.approveWith(passphrase)
	o.awaitNoReview()
	o.status("Autonomy paused")

	agent := o.Agent(t, "claude-desktop")
	agent.Sign("signer_status", `{}`).Want("network.name", "COTI Mainnet", "wallet", manifest.Hex(o.wallet), "locked", false)
	onChain := o.watchSwap()
	id := agent.Prepare("swap", sellUSDC)
	agent.Submit(id, "")
	o.allowAgent()
	swap := o.review("You pay", "5,000 USDC.e", "You receive at least", "Market price")
	testkit.Eventually(t, "the approve button", swap.armed)
	swap.shot("mainnet-swap")
	if said := swap.sees(); said.says("SIMULATED") || o.nonce() != 0 {
		t.Fatalf("%d transactions were signed before the owner answered: %s", o.nonce(), said)
	}
	swap.approve()
	done := agent.Await(id)
	onChain(done)
	o.awaitNoReview()
	w.clickOn("Overview")
	w.sees("COTI Mainnet", "Connected", "Key in the keychain")
	w.shot("mainnet-traded")

	o.checkSignedBy(k, done)
	receipt := agent.Sign("get_receipt", `{"operationId":%q}`, id).Get("receipt")
	agent.Plan("verify_receipt", `{"receipt":%s,"checkChain":true}`, receipt).Want("data.verdict", "VERIFIED", "data.transactionsChecked", 2)
	if read := agent.Transcript.String(); strings.Contains(read, "SIMULATED") {
		t.Errorf("the agent was on a sandbox:\n%s", read)
	}
	if network := o.Network(t); network.Paper || network.Manifest.Simulated || network.RPCURL != o.chain.URL {
		t.Errorf("the state directory selects %+v", network)
	}
	if calls := check.Must(o.chain.Control.Stats()).Calls; calls["carbon"] == 0 || calls["hyperliquid"] == 0 {
		t.Errorf("a price feed was never asked: %v", calls)
	}
	secrets := o.keyring()
	checkKeystore(t, k.documentIn(secrets), passphrase, k)
	o.checkNoPlainKey(k, secrets)
	if _, err := os.Stat(k.file(o.State)); !os.IsNotExist(err) {
		t.Errorf("the key is also in a file: %v", err)
	}
}

// checkSignedBy requires that the wallet's only transactions are the operation's, and bear the key's signature.
func (o *owner) checkSignedBy(k key, done testkit.Reply) {
	o.t.Helper()
	node := check.Must(ethclient.Dial(o.chain.URL))
	defer node.Close()
	hashes, scheme := done.Transactions(), types.NewEIP155Signer(new(big.Int).SetUint64(manifest.Sandbox().ChainID))
	for _, hash := range hashes {
		tx, pending, err := node.TransactionByHash(o.t.Context(), hash)
		testkit.Check(o.t, err)
		if from := check.Must(types.Sender(scheme, tx)); pending || from != k.address() {
			o.t.Errorf("%s was signed by %s; still pending: %t", hash, from, pending)
		}
	}
	if sent := o.nonce(); sent != uint64(len(hashes)) {
		o.t.Errorf("the wallet sent %d transactions, and the agent was told of %d", sent, len(hashes))
	}
}
