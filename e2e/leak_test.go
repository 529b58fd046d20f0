package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/envelope"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/secret"
	"chainwhisper/sandbox/control"
	"chainwhisper/signer/wallet"
)

// needle is something to search for, in every way that it might be written.
type needle struct {
	name  string
	forms [][]byte
}

// bytesNeedle covers raw bytes, hex and decimal, and base64 of each.
func bytesNeedle(name string, raw []byte, texts ...string) needle {
	digits, number := hex.EncodeToString(raw), new(big.Int).SetBytes(raw)
	n := needle{name: name}
	for _, form := range append(texts, string(raw), digits, strings.ToUpper(digits), number.String(), "0x"+number.Text(16)+`"`) {
		n.forms = append(n.forms, []byte(form))
		n.forms = append(n.forms, base64Cores([]byte(form))...)
	}
	return n
}

// base64Cores returns the characters that data alone decides, at each place that it can have in a longer text.
func base64Cores(data []byte) (cores [][]byte) {
	for shift := range 3 {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			text := encoding.EncodeToString(append(make([]byte, shift), data...))
			cores = append(cores, []byte(text[(shift*8+5)/6:(shift+len(data))*8/6]))
		}
	}
	return cores
}

// amountNeedle pads the number to eight bytes, since fewer would turn up in ciphertext by chance.
func amountNeedle(l leg) needle {
	raw := l.units().Bytes()
	return bytesNeedle(l.decimal()+" "+l.symbol, common.LeftPadBytes(raw, 8), l.decimal(), l.glance())
}

func (n needle) in(data []byte) bool {
	return slices.ContainsFunc(n.forms, func(form []byte) bool { return bytes.Contains(data, form) })
}

// places maps a name to what is stored or sent there.
type places map[string][]byte

func (all places) holding(n needle) (names []string) {
	for name, data := range all {
		if n.in(data) {
			names = append(names, name)
		}
	}
	return names
}

func (all places) addFiles(t testing.TB, folder string) {
	t.Helper()
	testkit.Check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			all[path], err = os.ReadFile(path)
		}
		if os.IsNotExist(err) {
			return nil // The signer has just removed a plan.
		}
		return err
	}))
}

// searchPlans looks for the agent's confidential amounts while their plan is still on disk.
func (p *party) searchPlans(amounts []given) {
	p.t.Helper()
	files := places{}
	files.addFiles(p.t, filepath.Join(p.State, envelope.Folder))
	if len(files) == 0 {
		p.t.Fatal("the plan is not where the search looks")
	}
	for _, g := range amounts {
		if g.hidden && g.whole.Sign() > 0 && files.holding(amountNeedle(g.leg)) != nil {
			p.t.Errorf("a stored plan holds the confidential %s", g.name)
		}
	}
}

// reveal takes an amount off the search, once the protocol itself has had to publish it.
func (d *dealings) reveal(l leg) {
	d.hidden = slices.DeleteFunc(d.hidden, func(h leg) bool { return h.symbol == l.symbol && h.whole.Cmp(l.whole) == 0 })
}

// shareAnswers are the one place on a terminal for an access secret.
var shareAnswers = regexp.MustCompile(`share: .*`)

// searchForLeaks looks for both parties' hidden amounts, keys and access secrets wherever others could read.
func searchForLeaks(t *testing.T, parties ...*party) {
	t.Helper()
	shared := parties[0].dealings
	exposed, terminals := shared.onChain(), places{}
	var amounts, keys, secrets []needle
	for _, l := range shared.hidden {
		amounts = append(amounts, amountNeedle(l))
	}
	for _, p := range parties {
		exposed["the tool results and logs of "+p.Wallet.Hex()] = []byte(p.agent.Transcript.String())
		exposed["the stdout of "+p.Wallet.Hex()] = []byte(p.Stdout.String())
		terminals["the terminal of "+p.Wallet.Hex()] = shareAnswers.ReplaceAll([]byte(p.Stderr.String()), nil)
		exposed.addFiles(t, p.Folder)

		walletKey, privacyKey := p.keys()
		keyFile := filepath.Join(p.State, wallet.ThrowawayFile)
		if !slices.Contains(exposed.holding(walletKey), keyFile) {
			t.Fatal("the search misses the sandbox's key in the file that holds it")
		}
		delete(exposed, keyFile)
		keys = append(keys, walletKey, bytesNeedle("the privacy key", common.FromHex(privacyKey.Reveal())))
		secrets = append(secrets, p.accessSecrets(privacyKey)...)
	}
	for _, n := range slices.Concat(amounts, keys, secrets) {
		if found := exposed.holding(n); found != nil {
			t.Errorf("%s is in %s", n.name, found)
		}
	}
	for _, n := range slices.Concat(keys, secrets) {
		if found := terminals.holding(n); found != nil {
			t.Errorf("%s is in %s", n.name, found)
		}
	}
	t.Logf("searched %d places for %d amounts, %d keys and %d access secrets", len(exposed), len(amounts), len(keys), len(secrets))
}

// onChain returns the parties' calldata and every log.
func (d *dealings) onChain() places {
	var calldata, events []byte
	for _, hash := range d.transactions {
		tx, _, err := d.node.TransactionByHash(context.Background(), hash)
		testkit.Check(d.t, err)
		calldata = slices.Concat(calldata, common.BigToHash(tx.Value()).Bytes(), tx.Data())
	}
	logs, err := d.node.FilterLogs(context.Background(), ethereum.FilterQuery{FromBlock: common.Big0})
	testkit.Check(d.t, err)
	for _, log := range logs {
		for _, topic := range log.Topics {
			events = append(events, topic[:]...)
		}
		events = append(events, log.Data...)
	}
	return places{"calldata": calldata, "the chain's logs": events}
}

// account returns the party's keys. The chain gives the same privacy key to a wallet that onboards again.
func (p *party) account() (coti.Account, []byte) {
	t := p.t
	private, err := crypto.LoadECDSA(filepath.Join(p.State, wallet.ThrowawayFile))
	testkit.Check(t, err)
	account := coti.Account{Address: p.Wallet, Sign: coti.SignWith(private)}
	temporary, err := coti.NewOnboardingKey()
	testkit.Check(t, err)
	publicKey, signed, err := account.Onboard(temporary)
	testkit.Check(t, err)
	onboarding := contract.Of(manifest.Onboarding)
	data, err := onboarding.Pack("onboardAccount", publicKey, signed)
	testkit.Check(t, err)
	testkit.Check(t, p.Chain.Control.Transact(control.Call{From: p.Wallet, To: manifest.Onboarding.Address(), Data: data}))
	logs, err := p.node.FilterLogs(context.Background(), ethereum.FilterQuery{FromBlock: common.Big0, Addresses: []common.Address{manifest.Onboarding.Address()}})
	testkit.Check(t, err)
	shares, err := onboarding.ABI().Unpack("AccountOnboarded", logs[len(logs)-1].Data)
	testkit.Check(t, err)
	account.Key, err = temporary.Recover(shares[0].([]byte), shares[1].([]byte))
	testkit.Check(t, err)
	return account, crypto.FromECDSA(private)
}

func (p *party) keys() (walletKey needle, privacyKey coti.Key) {
	account, raw := p.account()
	return bytesNeedle("the wallet key", raw), account.Key
}

// accessSecrets recovers from the chain the secret of each order that the party made with one.
func (p *party) accessSecrets(key coti.Key) (needles []needle) {
	for _, handle := range p.opened {
		o := p.Chain.Order(handle)
		if o.Maker != p.Wallet || o.AccessHash == (common.Hash{}) {
			continue
		}
		o, sealed, err := chaintest.FetchSealed(context.Background(), p.Chain.Node, p.Wallet, o.ID)
		testkit.Check(p.t, err)
		terms, err := sealed.Open(o, key, secret.Secret{})
		if err != nil || !terms.Secret.Matches(o.AccessHash) {
			p.t.Fatalf("the secret of %s cannot be recovered: %v", handle, err)
		}
		needles = append(needles, bytesNeedle("the access secret of "+handle, terms.Secret.RevealBytes()))
	}
	return needles
}

func TestLeakSearchFindsEverySpelling(t *testing.T) {
	t.Parallel()
	n := amountNeedle(tokens("1234.567891", "p.USDC.e"))
	word := common.BigToHash(big.NewInt(1234567891))
	for _, plain := range []string{"1234.567891", "1234567891", string(word[:]), word.Hex(), `"0x499602d3"`} {
		for _, before := range []string{"", "a", "ab"} {
			text := []byte(before + plain + "tail")
			for _, written := range []string{string(text), base64.StdEncoding.EncodeToString(text), base64.RawURLEncoding.EncodeToString(text)} {
				if !n.in([]byte(written)) {
					t.Errorf("the search misses %q", written)
				}
			}
		}
	}
	if n.in([]byte("1234.567892 1234567892")) {
		t.Error("the search finds another amount")
	}
}

// The same amount is found where a public order publishes it, and only on the owner's terminal for a hidden one.
func TestLeakSearchFindsWhatIsReallyThere(t *testing.T) {
	trade(t, []manner{ownerTypes}, func(maker, _ *party) {
		t := maker.t
		public, hidden := visibleOrders[1].creating(maker, maker.nextSize(100)), hiddenOrders[2].creating(maker, maker.nextSize(100))
		maker.open(public)
		shareLink := maker.shareWithOther(maker.open(hidden))
		seen := maker.onChain()
		seen["results"] = []byte(maker.agent.Transcript.String())
		if found := seen.holding(amountNeedle(public.pays[0])); len(found) != len(seen) {
			t.Errorf("a public amount is found only in %s", found)
		}
		if !amountNeedle(hidden.pays[0]).in([]byte(maker.Stderr.String())) {
			t.Error("the hidden amount is not found in its owner's review")
		}
		_, key := maker.keys()
		if secrets := maker.accessSecrets(key); len(secrets) != 1 || !secrets[0].in([]byte(shareLink)) {
			t.Errorf("the access secret is not found in its share link %s", shareLink)
		}
	})
}
