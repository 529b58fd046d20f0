//go:build linux

// Package desktop tests the built app as its owner meets it: under Xvfb, with a real
// session bus, tray and keychain, by real clicks and keys, and by reading the screen.
//
// SCREENSHOTS=FOLDER keeps pictures of the way.
package desktop

import (
	"image"
	"image/color"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/app/panel"
	"chainwhisper/app/review"
	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/config"
)

const (
	passphrase = "correct horse battery"
	sellUSDC   = `{"sellAsset":"USDC","buyAsset":"COTI","amount":"5000"}`
)

// owner is a person at a desktop of their own.
type owner struct {
	*testkit.Desktop
	t     testing.TB
	scale int
	app   *testkit.Process
	// nodeCalls counts the requests to the owner's own mainnet node.
	nodeCalls atomic.Int64
	// feeds, if set, answers for feedHost.
	feeds atomic.Pointer[httputil.ReverseProxy]
	// chain and wallet are set while the app is on a chain that works.
	chain  *testkit.Chain
	wallet common.Address
}

// newOwner starts a bare desktop in an empty home. The test fails if a program asks for any outside host.
func newOwner(t testing.TB) *owner { return newOwnerAtScale(t, 1) }

func newOwnerAtScale(t testing.TB, scale int) *owner {
	t.Helper()
	o := &owner{t: t, scale: scale}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if feeds := o.feeds.Load(); feeds != nil && r.Host == feedHost {
			feeds.ServeHTTP(w, r)
			return
		}
		t.Errorf("a program tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	home := testkit.NewHome(t)
	home.Env = append(home.Env, "HTTPS_PROXY="+proxy.URL, "HTTP_PROXY="+proxy.URL)
	o.Desktop = home.ScaledDesktop(t, scale)
	return o
}

// useOwnNode keeps a mainnet wallet off the default hosts: the feeds are off, and the node
// is a loopback server that is always down.
func (o *owner) useOwnNode() {
	o.t.Helper()
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		o.nodeCalls.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	o.t.Cleanup(node.Close)
	o.Env = append(o.Env, "CHAINWHISPER_COTI_RPC_URL="+node.URL)
	testkit.Check(o.t, config.MakeDirectory(o.State))
	testkit.Check(o.t, config.WriteProfile(o.State, config.Profile{FeedsOff: true}))
}

func (o *owner) launch(arguments ...string) {
	o.t.Helper()
	app := o.App(arguments...)
	o.app = app
	// Cleanups run last first, so this sees the screen while the app is still on it.
	o.t.Cleanup(func() {
		if o.t.Failed() && !app.Exited() {
			o.Screenshot("failed-" + strings.ReplaceAll(o.t.Name(), "/", "-"))
		}
	})
}

// quit ends the app from the tray, and requires a clean exit.
func (o *owner) quit() {
	o.t.Helper()
	o.tray("Quit")
	testkit.Eventually(o.t, "the app to quit", o.app.Exited)
	if status := o.app.Stop(); status != 0 {
		o.t.Fatalf("the app exited with status %d", status)
	}
}

// onPaper starts an app that is paper trading, with a tray and no window.
func onPaper(t testing.TB) *owner {
	t.Helper()
	o := newOwner(t)
	o.StartTray()
	o.launch("--paper", "--background")
	o.awaitPaper()
	return o
}

// awaitPaper waits until the app is paper trading, and finds its chain and wallet.
func (o *owner) awaitPaper() {
	o.t.Helper()
	o.status("Manual approval (SIMULATED)")
	folder := filepath.Join(o.State, "paper")
	url, err := config.ReadSandbox(folder)
	testkit.Check(o.t, err)
	profile, err := config.ReadProfile(folder)
	testkit.Check(o.t, err)
	o.chain, o.wallet = testkit.Connect(o.t, url), *profile.Wallet
}

func (o *owner) nonce() uint64                     { return o.chain.Nonce(o.wallet) }
func (o *owner) watch(symbol string) func() string { return o.chain.Watch(o.wallet, symbol) }

func (o *owner) panel() window {
	o.t.Helper()
	return window{o.Window(panel.Title), o}
}

// review waits for the review window to say all the phrases.
func (o *owner) review(phrases ...string) window {
	o.t.Helper()
	w := window{o.Window(review.Title), o}
	if len(phrases) > 0 {
		w.sees(phrases...)
	}
	return w
}

func (o *owner) awaitNoReview() {
	o.t.Helper()
	testkit.Eventually(o.t, "the review to close", func() bool { return !o.Shows(review.Title) })
}

// corner returns a place on the screen, given at scale 1 from the window's bottom right corner.
func (w window) corner(right, up int) image.Point {
	return w.At(-right*w.owner.scale, -up*w.owner.scale)
}

// armed reports whether the approve button has its colour. An inert one is grey.
func (w window) armed() bool {
	// This is in the button, and to the right of any label.
	at := w.corner(30, review.ButtonsUp)
	return vivid(w.owner.Picture(image.Rectangle{at, at.Add(image.Pt(1, 1))}).RGBAAt(at.X, at.Y))
}

func vivid(c color.RGBA) bool { return max(c.R, c.G, c.B)-min(c.R, c.G, c.B) > 80 }

// approve waits until the button is live, and clicks it once.
func (w window) approve() {
	w.owner.t.Helper()
	w.Raise()
	testkit.Eventually(w.owner.t, "the approve button", w.armed)
	w.owner.ClickAt(w.corner(review.ApproveRight, review.ButtonsUp))
}

func (w window) approveWith(passphrase string) {
	w.owner.t.Helper()
	w.owner.ClickAt(w.corner(review.PassphraseRight, review.PassphraseUp))
	w.Type(passphrase)
	w.approve()
}

func (w window) decline() {
	w.owner.t.Helper()
	w.Raise()
	w.owner.ClickAt(w.corner(review.DeclineRight, review.ButtonsUp))
}

// enter types a line into the field that has the focus.
func (w window) enter(text string) {
	w.owner.t.Helper()
	w.Type(text)
	w.Press("Return")
}

// next clicks the main button of a step in the panel.
func (w window) next() {
	w.owner.t.Helper()
	w.Raise()
	w.owner.ClickAt(w.corner(panel.NextRight, panel.NextUp))
}

// allowAgent answers the question that an agent's first request raises.
func (o *owner) allowAgent() {
	o.t.Helper()
	o.review("Allow this agent?").approve()
}

// tray chooses a line of the tray's menu, as a tray host reports it.
func (o *owner) tray(label string) {
	o.t.Helper()
	o.ClickTray(o.app.PID(), label)
}

// status waits for a line of the tray's menu.
func (o *owner) status(label string) {
	o.t.Helper()
	o.AwaitTrayItem(o.app.PID(), label)
}

// notified waits for a notification that starts with text.
func (o *owner) notified(text string) {
	o.t.Helper()
	testkit.Eventually(o.t, "the notification "+text, func() bool {
		return slices.ContainsFunc(o.Notifications(), func(shown string) bool { return strings.HasPrefix(shown, text) })
	})
}

// neverNotifiedOf fails if any notification so far has held one of the texts.
func (o *owner) neverNotifiedOf(texts ...string) {
	o.t.Helper()
	for _, shown := range o.Notifications() {
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(shown, text) }) {
			o.t.Errorf("a notification says %q", shown)
		}
	}
}

// watchSwap notes the balances. Its check requires a completed sale of 5,000 USDC that the chain bears out.
func (o *owner) watchSwap() (check func(done testkit.Reply)) {
	usdc, coti := o.watch("USDC.e"), o.watch("COTI")
	return func(done testkit.Reply) {
		o.t.Helper()
		done.Want("status", "completed", "result.paid.0.amount", "5000", "transactionHashes.#", "2")
		if o.Programs == "" {
			done.Want("network", "SIMULATED")
		}
		want := testkit.Subtract(o.t, done.Get("result.received.0.amount"), done.Get("result.fees.network"))
		if coti() != want || usdc() != "-5000" {
			o.t.Errorf("the chain shows %s COTI and %s USDC.e; reported %s", coti(), usdc(), done.Text)
		}
	}
}
