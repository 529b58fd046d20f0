package e2e

import (
	"bytes"
	"encoding/json"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/wallet"
)

// interopJob is what clients/coti.mjs is to do.
type interopJob struct {
	RPCURL    string   `json:"rpcUrl"`
	ClientKey string   `json:"clientKey"`
	SignerKey string   `json:"signerKey"`
	Messaging string   `json:"messaging"`
	Token     string   `json:"token"`
	MessageID string   `json:"messageId"`
	Approval  string   `json:"approval"`
	Reply     []string `json:"reply"`
	Payment   string   `json:"payment"`
}

func (job interopJob) run(t *testing.T) (decrypted struct{ Message, Approved, Balance string }) {
	t.Helper()
	root, err := testkit.Root()
	testkit.Check(t, err)
	clients := filepath.Join(root, "e2e", "clients")
	if _, err := os.Stat(filepath.Join(clients, "node_modules", "@coti-io")); err != nil {
		t.Fatal("COTI's packages are not installed: run `npm ci` in e2e/clients, or `make test`")
	}
	input, err := json.Marshal(job)
	testkit.Check(t, err)
	var log bytes.Buffer
	command := testkit.NewHome(t).System("node", filepath.Join(clients, "coti.mjs"))
	command.Stdin, command.Stderr = bytes.NewReader(input), &log
	output, err := command.Output()
	if err != nil {
		t.Fatalf("node: %v\n%s", err, &log)
	}
	testkit.Check(t, json.Unmarshal(output, &decrypted))
	return decrypted
}

func TestOfficialCOTIClientsReadUsAndWeReadThem(t *testing.T) {
	t.Parallel()
	trader := testkit.Sandbox(t, "--orders", "0", "--owner", "approve")
	agent, token := trader.Agent("desk"), manifest.MustAsset("p.COTI")
	clientKey := crypto.Keccak256Hash([]byte("official client"))
	client := crypto.PubkeyToAddress(crypto.ToECDSAUnsafe(clientKey[:]).PublicKey)
	testkit.Check(t, trader.Chain.Control.Fund(client))
	signerKey, err := os.ReadFile(filepath.Join(trader.State, wallet.ThrowawayFile))
	testkit.Check(t, err)

	const note = "prix: 5 € — 価格は交渉可能 😀"
	sent := agent.Sign("send_order_message", `{"to":%q,"kind":"proposal","messageId":"p1","body":{"note":%q}}`, client, note).Want("status", "completed")
	created := agent.Trade("create_trade", hiddenOffer, "public")
	ours := trader.Chain.Balance(trader.Wallet, token.Symbol)
	payment, err := token.Parse("payment", "777.000000000000000001")
	testkit.Check(t, err)

	reply := []string{"d'accord, 5 € ", "交渉成立 😀"}
	got := interopJob{
		RPCURL: trader.Chain.URL, ClientKey: clientKey.Hex(), SignerKey: "0x" + strings.TrimSpace(string(signerKey)),
		Messaging: manifest.Messaging.Address().Hex(), Token: token.Address.Hex(),
		MessageID: sent.Get("messageId"), Approval: created.Get("transactionHashes.0"), Reply: reply, Payment: payment.String(),
	}.run(t)

	if !strings.HasPrefix(got.Message, `{"protocol":"cw.otc/1","kind":"proposal"`) || !strings.HasSuffix(got.Message, `"body":{"note":"`+note+`"}}`) {
		t.Errorf("the official client read our message as %s", got.Message)
	}
	if want := trader.Chain.Balance(client, token.Symbol).String(); got.Approved != hiddenOfferAtomic || got.Balance != want {
		t.Errorf("the official client read our approval as %s, and its balance of %s as %s", got.Approved, want, got.Balance)
	}
	agent.Sign("list_order_messages", `{}`).Want("data.messages.0.plaintext", strings.Join(reply, ""), "data.messages.0.message.from", manifest.Hex(client))
	agent.Sign("private_state", privateCOTI, "").Want("value.data.balances.0.amountAtomic", new(big.Int).Add(ours, payment).String())
}
