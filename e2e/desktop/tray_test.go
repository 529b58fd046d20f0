//go:build linux

package desktop

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math/big"
	"strings"
	"testing"

	"chainwhisper/app/panel"
	"chainwhisper/icons"
	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/order"
	mcp "chainwhisper/sandbox/agent"
	"chainwhisper/sandbox/control"
)

const busyPolicy = `{"preset":"pro","pairs":["COTI/USDC.e"],"duration":"8h","actionsPerMinute":1000}`

// awaitIcon waits until the tray host has been given the icon of a mode.
func (o *owner) awaitIcon(mode string) {
	o.t.Helper()
	want, err := png.Decode(bytes.NewReader(icons.Tray(mode)))
	testkit.Check(o.t, err)
	testkit.Eventually(o.t, "the tray icon for "+mode, func() bool { return sameOpaquePixels(o.TrayIcon(o.app.PID()), want) })
}

func sameOpaquePixels(argb []byte, want image.Image) bool {
	size := want.Bounds().Size()
	if len(argb) != 4*size.X*size.Y {
		return false
	}
	for i := range size.X * size.Y {
		r, g, b, a := want.At(i%size.X, i/size.X).RGBA()
		if a == 0xFFFF && !bytes.Equal(argb[4*i:4*i+4], []byte{0xFF, byte(r), byte(g), byte(b)}) {
			return false
		}
	}
	return true
}

// shownIcon waits until the panel itself draws an icon other than previous, and returns it.
func (o *owner) shownIcon(previous []byte) (shown []byte) {
	o.t.Helper()
	o.Point(image.Pt(600, 700))
	testkit.Eventually(o.t, "a new icon on the panel", func() bool {
		shown = o.still(func() image.Rectangle { return testkit.FirstIcon }).Pix
		return !bytes.Equal(shown, previous)
	})
	return shown
}

// menuArea is where the panel opens the icon's menu, and its submenu.
func menuArea() image.Rectangle { return image.Rect(2, 31, 640, 360) }

// pickInTray clicks the icon and then each label in turn, all with the real pointer.
func (o *owner) pickInTray(labels ...string) {
	o.t.Helper()
	o.ClickAt(middle(testkit.FirstIcon))
	for _, label := range labels {
		at, _ := o.await(menuArea, label).find(label)
		o.Screenshot("menu-" + letters(label))
		o.ClickAt(at)
	}
}

// grant has the owner allow the agent and approve a policy, whose id it returns.
func (o *owner) grant(agent *testkit.Agent, proposal string, edit func(window)) string {
	o.t.Helper()
	// A call waits for the owner, who acts on this goroutine.
	ask := func() (mcp.Reply, error) {
		return agent.Signer.Call(o.t.Context(), "request_autonomy", `{"proposal":`+proposal+`}`)
	}
	answered := make(chan error, 1)
	go func() {
		reply, err := ask()
		for err == nil && strings.Contains(reply.Text, `"status":"pending"`) {
			reply, err = ask()
		}
		answered <- err
	}()
	o.allowAgent()
	w := o.review("Let an agent trade without asking you")
	edit(w)
	w.approve()
	testkit.Check(o.t, <-answered)
	return agent.Sign("autonomy_status", `{}`).Want("value.policies.#", "1").Get("value.policies.0.policy.id")
}

func sell(agent *testkit.Agent, usdc string) string {
	return agent.Prepare("swap", `{"sellAsset":"USDC.e","buyAsset":"COTI","amount":%q}`, usdc)
}

// interrupt lets the agent complete a trade, and halts it between the approval and the fill of its next.
func (o *owner) interrupt(agent *testkit.Agent, policy string, usdc int, halt func(), denial string) {
	o.t.Helper()
	agent.Execute(sell(agent, fmt.Sprint(usdc)), policy).Want("status", "completed")
	spent, nonce := o.watch("USDC.e"), o.nonce()
	underWay := sell(agent, fmt.Sprint(usdc+1))
	o.chain.Faults(control.Faults{HoldMining: true})
	agent.Submit(underWay, policy)
	testkit.Eventually(o.t, "the token approval", func() bool { return o.nonce() == nonce+1 })
	halt()
	o.chain.Faults(control.Faults{})
	testkit.Check(o.t, o.chain.Control.Mine())
	agent.Await(underWay).Want("status", "failed", "transactionHashes.#", "1")
	agent.Execute(sell(agent, fmt.Sprint(usdc+2)), policy).Want("errorCode", denial)
	if spent() != "0" || o.nonce() != nonce+1 {
		o.t.Errorf("the chain shows %s USDC.e in %d transactions, want only the approval", spent(), o.nonce()-nonce)
	}
}

func TestPauseAndRevokeInTheTrayWhileAnAgentTrades(t *testing.T) {
	t.Parallel()
	o := onPaper(t)
	o.awaitIcon("manual")
	agent := o.Agent(t, "desk")
	policy := o.grant(agent, busyPolicy, func(window) {})
	o.awaitIcon("autonomous")
	o.awaitNoReview()
	icon := o.shownIcon(nil)

	o.interrupt(agent, policy, 10, func() {
		o.pickInTray("Pause autonomy")
		o.notified("ChainWhisper paused autonomy")
	}, "AUTONOMY_GLOBAL_PAUSED")
	o.awaitIcon("paused")
	icon = o.shownIcon(icon)
	o.notified("An agent traded under a policy")

	o.tray("Resume autonomy")
	resume := o.review("Resume")
	resume.shot("resume")
	resume.approve()
	o.awaitIcon("autonomous")
	o.awaitNoReview()
	o.shownIcon(icon)

	o.interrupt(agent, policy, 20, func() {
		o.pickInTray("Revoke a policy", "for desk")
		o.status("Manual approval")
	}, "AUTONOMY_POLICY_REVOKED")
	o.awaitIcon("manual")

	o.tray("Stop all agents")
	o.awaitIcon("stopped")
	agent.Execute(sell(agent, "30"), "").Want("denial.code", "SIGNER_STOPPED")
}

func TestPauseAndCancelMyOrders(t *testing.T) {
	t.Parallel()
	o := onPaper(t)
	agent := o.Agent(t, "desk")
	policy := o.grant(agent, busyPolicy, func(window) {})
	usdc := o.watch("USDC.e")
	// The prices are too far out for the paper market's taker.
	var handles []string
	for kind, arguments := range map[string]string{
		"create_trade":     `{"offerAsset":"USDC.e","requestAsset":"COTI","offerAmount":"100","requestAmount":"3000"}`,
		"create_recurring": `{"baseAsset":"COTI","quoteAsset":"USDC.e","buyPrice":"0.04","sellPrice":"0.06","buyQuoteLiquidity":"1000","sellBaseLiquidity":"20000"}`,
	} {
		handles = append(handles, agent.Execute(agent.Prepare(kind, arguments), policy).Want("status", "completed").Get("result.order.handle"))
	}

	o.tray("Pause and cancel my orders")
	cancel := o.review("Take 2 orders off the market", "Comes back to you", "1,100 USDC.e")
	cancel.shot("cancel-all")
	// The pause does not wait for the answer.
	agent.Execute(sell(agent, "10"), policy).Want("errorCode", "AUTONOMY_GLOBAL_PAUSED")
	cancel.approve()
	for _, handle := range handles {
		testkit.Eventually(t, handle+" to be cancelled", func() bool { return o.chain.Order(handle).Status == order.Cancelled })
	}
	if usdc() != "0" {
		t.Errorf("USDC.e changed by %s", usdc())
	}
	o.awaitIcon("paused")
}

func TestWithNoTrayHostTheWindowStaysReachable(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	o.launch("--paper", "--background")
	o.awaitPaper()
	w := o.panel()
	agent := o.Agent(t, "desk")
	policy := o.grant(agent, busyPolicy, func(window) {})
	o.awaitNoReview()
	w.Close()
	w.sees("This desktop shows no tray icons")
	w.shot("no-tray")

	o.Tool("xdotool", "getactivewindow", "windowminimize", "--sync")
	second := o.App()
	testkit.Eventually(t, "the second launch to end", second.Exited)
	if status := second.Stop(); status != 0 || o.app.Exited() {
		t.Fatalf("the second launch ended with status %d: %s", status, second.Stderr.String())
	}
	// Unlike sees, this does not raise the window itself.
	o.await(w.Bounds, "Pause autonomy")

	w.clickOn("Pause autonomy")
	o.status("Autonomy paused")
	agent.Execute(sell(agent, "10"), policy).Want("errorCode", "AUTONOMY_GLOBAL_PAUSED")
	w.clickOn("Revoke")
	testkit.Eventually(t, "the revocation", func() bool {
		return agent.Sign("autonomy_status", `{}`).Get("value.policies.0.policy.lifecycle.state") == "revoked"
	})

	// A tray that starts later takes over.
	o.StartTray()
	testkit.Eventually(t, "the window to close", func() bool {
		if o.Shows(panel.Title) {
			w.Close()
		}
		return !o.Shows(panel.Title)
	})
}

func TestTheOwnerHearsWhyATransactionWaitsAndSpeedsItUp(t *testing.T) {
	t.Parallel()
	o := onPaper(t)
	agent := o.Agent(t, "desk")
	policy := o.grant(agent, busyPolicy, func(window) {})
	id := agent.Prepare("create_trade", `{"offerAsset":"COTI","requestAsset":"USDC.e","offerAmount":"1000","requestAmount":"70"}`)
	o.chain.Faults(control.Faults{HoldMining: true})
	testkit.Eventually(t, "the signature", func() bool { return agent.Submit(id, policy).Get("status") == "confirming" })
	o.chain.Faults(control.Faults{GasPrice: big.NewInt(20_000_000)})
	o.notified("A transaction needs you")
	o.tray("Open ChainWhisper")
	w := o.panel()
	w.sees("gas price has risen", "Speed up")
	w.shot("stuck")
	w.clickOn("Speed up")
	question := o.review("Speed up this transaction?")
	question.shot("speed-up")
	question.approve()
	agent.Await(id).Want("status", "completed")
	if open := len(o.chain.Funded(o.wallet).Orders); open != 1 {
		t.Errorf("%d orders are open", open)
	}
}
