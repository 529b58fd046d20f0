package link

import (
	"bytes"
	"encoding/json"
	"math/big"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/internal/testkit/vectors"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
)

const (
	site       = "https://chainwhisper.chat"
	secretText = "0xaf19552599a360f832035dd18dd65da0c8bc221fe4636d54fa24db4caf16b073"
)

func id(escrow string, local int64) order.ID {
	return order.NewID(manifest.Key(escrow+"Escrow"), big.NewInt(local))
}

type linkVector struct {
	Name, Escrow, URL, Code string
	LocalID                 vectors.Number
	Secret                  secret.Stored
	Valid                   bool
}

func TestHandleVectors(t *testing.T) {
	for _, v := range vectors.Group[[]struct {
		EscrowContract common.Address
		LocalID        vectors.Number
		Handle         string
	}](t, vectors.OrderSecrets, "handles") {
		got := check.Must(ParseOrder(manifest.Mainnet(), "order", v.Handle))
		if got.Escrow.Address() != v.EscrowContract || got.Number().Cmp(v.LocalID.Int) != 0 || got.String() != v.Handle {
			t.Errorf("%s reads as %s", v.Handle, got)
		}
	}
	for _, handle := range vectors.Group[[]string](t, vectors.OrderSecrets, "handleRejects") {
		if _, err := ParseOrder(manifest.Mainnet(), "order", handle); !fault.Is(err, fault.InvalidInput) {
			t.Errorf("%s: %v", handle, err)
		}
	}
}

func TestAppLinkVectors(t *testing.T) {
	for _, v := range vectors.Group[[]linkVector](t, vectors.OrderSecrets, "appLinks") {
		want := id(v.Escrow, v.LocalID.Int64())
		if got := Order(manifest.Mainnet(), want); got != v.URL {
			t.Errorf("%s has the link %s, want %s", want, got, v.URL)
		}
		if got := check.Must(ParseOrder(manifest.Mainnet(), "order", v.URL)); got != want {
			t.Errorf("%s reads as %s", v.URL, got)
		}
	}
}

func TestShareLinkVectors(t *testing.T) {
	for _, v := range vectors.Group[[]linkVector](t, vectors.OrderSecrets, "shareLinks") {
		want := id(v.Escrow, v.LocalID.Int64())
		if got := check.Must(Share(manifest.Mainnet(), want, v.Secret.Secret)); got != v.URL {
			t.Errorf("wrote %s, want %s", got, v.URL)
		}
		if got := check.Must(Parse(manifest.Mainnet(), "link", v.URL)); got.Order != want || got.Secret != v.Secret.Secret || !HasSecret(v.URL) {
			t.Errorf("%s reads as %s", v.URL, got.Order)
		}
	}
}

func TestCodeVectors(t *testing.T) {
	for _, v := range vectors.Group[[]linkVector](t, vectors.OrderSecrets, "linkCodeDecode") {
		got, err := Parse(manifest.Mainnet(), "link", site+"/otc/order/link/"+v.Code)
		if (err == nil) != v.Valid || v.Valid && (got.Order != id("standard", v.LocalID.Int64()) || got.Secret != v.Secret.Secret) {
			t.Errorf("%s: %s, %v", v.Name, got.Order, err)
		}
	}
}

var forms = map[string]order.ID{
	"VgAq":                                  id("standard", 42),
	" <" + site + "/otc/order/l/VgAq/>\r\n": id("standard", 42),
	"HTTPS://ChainWhisper.chat/TRADES/L/VgAq":                                   id("standard", 42),
	"chainwhisper.chat/otc/order/42#details":                                    id("standard", 42),
	site + "/otcdesk/terminal/l/VgAq?escrow=PRIVATE":                            id("private", 42),
	site + "/otcdesk/terminal/42?contract=direct&utm_source=chat":               id("direct", 42),
	site + "/otc/order/link/VgD/":                                               id("standard", 255),
	site + "/otc/order/link/VgT7+/8?escrow=v2":                                  id("standard", 16514047),
	site + "/trades/42?escrow=0xe211c032E4432FdeB9e48f06b69EB98583B2A231":       id("private", 42),
	site + "/trades/42?escrow=recurring":                                        id("recurring", 42),
	site + "/trades/recurring?order=7":                                          id("recurring", 7),
	site + "/?p=" + url.QueryEscape("/otc/order/link/VgAq?escrow=direct"):       id("direct", 42),
	site + "/?p=" + url.QueryEscape("/otc/order/link/VgAq") + "&escrow=private": id("private", 42),
}

func TestEveryFormOfTheWebApp(t *testing.T) {
	for text, want := range forms {
		if got, err := ParseOrder(manifest.Mainnet(), "order", text); got != want {
			t.Errorf("%q reads as %s, %v", text, got, err)
		}
	}
	open := check.Must(Parse(manifest.Mainnet(), "link", site+"/trades/42")).Candidates()
	named := check.Must(Parse(manifest.Mainnet(), "link", site+"/trades/42?escrow=v2")).Candidates()
	if !slices.Equal(open, []order.ID{id("standard", 42), id("private", 42), id("direct", 42)}) || len(named) != 1 {
		t.Errorf("candidates %s and %s", open, named)
	}
}

func TestRefusals(t *testing.T) {
	for text, cause := range map[string]string{
		"https://chainwhisper.app/otc/order/link/VgAq":                     "testnet",
		"www.chainwhisper.app/otc/order/42":                                "testnet",
		site + "/?p=" + url.QueryEscape("//chainwhisper.app/otc/order/42"): "testnet",
		site + ".example/otc/order/42":                                     "another site",
		site + "@example.invalid/otc/order/42":                             "another site",
		"http://chainwhisper.chat/otc/order/42":                            "another site",
		Order(manifest.Sandbox(), id("standard", 42)):                      "another site",
		site + "/otc/order/42?escrow=0x" + strings.Repeat("1", 40):         "four",
		site + "/otc/order/0":                                              "complete",
		site + "/otc/order/recurring/9007199254740992":                     "complete",
		site + "/otc/order/42?secret=" + secretText[:40]:                   "complete",
		site:                                   "complete",
		site + "/" + strings.Repeat("a", 3000): "too long",
	} {
		if _, err := Parse(manifest.Mainnet(), "link", text); !fault.Is(err, fault.InvalidInput) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.80s: %v", text, err)
		}
	}
	if _, err := Parse(manifest.Sandbox(), "link", site+"/otc/order/42"); err == nil {
		t.Error("the sandbox took a mainnet link")
	}
	if Order(manifest.Mainnet(), id("standard", 1<<48)) != "" || Order(manifest.Mainnet(), order.ID{}) != "" {
		t.Error("wrote a link that no reader takes")
	}
	if _, err := Share(manifest.Mainnet(), id("recurring", 1), check.Must(secret.Parse(secretText))); err == nil {
		t.Error("wrote a share link without its secret")
	}
}

func TestShareLinksAreFoundAndNeverEchoed(t *testing.T) {
	s := check.Must(secret.Parse(secretText))
	share := check.Must(Share(manifest.Mainnet(), id("direct", 42), s))
	code := encodeCode(42, s)
	for _, text := range []string{
		share, code, site + "/trades/42?secret=" + secretText, site + "/trades/42#secret=" + secretText,
		site + "/trades/42#" + secretText, site + "/?p=" + url.QueryEscape("/trades/42#"+secretText),
	} {
		if check.Must(Parse(manifest.Mainnet(), "link", text)).Secret != s {
			t.Errorf("%s lost its secret", text)
		}
		_, err := ParseOrder(manifest.Mainnet(), "order", text)
		if answer := check.Must(json.Marshal(err)); !bytes.Contains(answer, []byte("share link")) || HasSecret(string(answer)) {
			t.Errorf("%s is answered with %s", text, answer)
		}
		inJSON := strings.ReplaceAll(string(check.Must(json.Marshal("see\n"+text))), "/", `\/`)
		for _, wrapped := range []string{"see (" + text + ").", url.QueryEscape(url.QueryEscape(text)), inJSON} {
			if !HasSecret(wrapped) {
				t.Errorf("missed %s", wrapped)
			}
		}
	}
	if !HasSecret(share[:80]) || !HasSecret(strings.Replace(share, ".chat", ".app", 1)) {
		t.Error("missed a cut link, or one from another origin")
	}
	for _, text := range []string{Order(manifest.Mainnet(), id("direct", 1<<48-1)), "https://mainnet.cotiscan.io/tx/" + secretText, "order #42"} {
		if HasSecret(text) {
			t.Errorf("%s holds no secret", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range forms {
		f.Add(text)
	}
	f.Add(site + "/trades/42?secret=" + secretText)
	f.Add(encodeCode(300, check.Must(secret.Parse(secretText))))
	f.Fuzz(func(t *testing.T, text string) {
		m := manifest.Mainnet()
		l, err := Parse(m, "link", text)
		if err != nil {
			return
		}
		if !l.Secret.IsZero() && !HasSecret(text) {
			t.Error("a share link went unnoticed")
		}
		if again := Order(m, l.Order); l.Order.IsZero() || again != "" && check.Must(ParseOrder(m, "order", again)) != l.Order {
			t.Errorf("%s does not survive its own link", l.Order)
		}
	})
}
