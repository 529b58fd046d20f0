//go:build linux

package desktop

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"chainwhisper/app/review"
	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
	mcp "chainwhisper/sandbox/agent"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
	"chainwhisper/signer/wallet"
)

// Run the benchmarks with -benchtime 1x. Each reports its own figures, not a time for the whole.

const (
	// idleSpell covers a round of each of the app's periodic readings.
	idleSpell = 32 * time.Second
	// restSpell is long enough for the app to notice that it is left alone.
	restSpell = 5 * time.Second
)

// processorTime returns what the app has used so far, in user and system mode.
func (o *owner) processorTime() time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", o.app.PID()))
	testkit.Check(o.t, err)
	var ticks int
	for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')'):]))[12:14] {
		n, err := strconv.Atoi(field)
		testkit.Check(o.t, err)
		ticks += n
	}
	return time.Duration(ticks) * 10 * time.Millisecond
}

func (o *owner) reportIdle(b *testing.B) {
	before := o.processorTime()
	time.Sleep(idleSpell)
	b.ReportMetric(100*float64(o.processorTime()-before)/float64(idleSpell), "%-of-a-core")
	o.reportMemory(b)
}

// memory returns the app's resident size in MiB, shared libraries included.
func (o *owner) memory() float64 {
	return float64(testkit.Memory(o.t, o.app.PID(), "VmRSS")) / (1 << 20)
}

func (o *owner) reportMemory(b *testing.B) {
	b.ReportMetric(o.memory(), "MiB")
	b.ReportMetric(0, "ns/op")
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// withWallet returns an owner who has stored a mainnet wallet and quit.
func withWallet(t testing.TB, finish func(window)) *owner {
	o := newOwner(t)
	o.useOwnNode()
	o.StartTray()
	o.StartKeyring()
	o.launch()
	w := o.importKey(newKey(t))
	w.sees("Choose a passphrase", "start unattended")
	finish(w)
	o.quit()
	return o
}

// BenchmarkIdle has the targets of under 2% of a core, and at most 50 MiB before the first window.
func BenchmarkIdle(b *testing.B) {
	o := withWallet(b, func(w window) {
		w.clickOn("Use no passphrase")
		w.sees("Without a passphrase")
		w.next()
		w.agreeToOwnNode()
	})
	o.launch("--background")
	o.status("Manual approval")
	b.Run("before the first window", o.reportIdle)
	o.tray("Open ChainWhisper")
	o.panel().sees("Balances stale")
	b.Run("with the panel open", o.reportIdle)
	o.tray("Paper trading")
	o.panel().sees("Pretend money", "Connected")
	b.Run("paper trading", o.reportIdle)
}

// BenchmarkReviews has the targets of at most 180 MiB after unlocking and 100 reviews, and of
// 500 ms from a request to its review. A trade needs a chain, so on mainnet the reviews ask
// about a new agent. On paper they are swaps, and the memory includes the embedded chain.
// The panel is open throughout, which costs a second GL context.
func BenchmarkReviews(b *testing.B) {
	o := withWallet(b, window.choosePassphrase)
	b.Run("mainnet", func(b *testing.B) {
		o.launchAndUnlock(b)
		o.hundredReviews(b, func(i int) func() {
			shim, err := mcp.Spawn(b.Context(), o.Command(b, "chainwhisper-coti-signer"), fmt.Sprint("stranger ", i))
			testkit.Check(b, err)
			return func() {
				_, err := shim.Call(b.Context(), "request_autonomy", `{"proposal":`+busyPolicy+`}`)
				if err := errors.Join(err, shim.Close()); err != nil {
					b.Error(err)
				}
			}
		})
		o.quit()
	})
	b.Run("paper", func(b *testing.B) {
		o.launchAndUnlock(b)
		o.tray("Paper trading")
		o.awaitPaper()
		agent := o.Agent(b, "desk")
		first := sell(agent, "1")
		agent.Submit(first, "")
		o.allowAgent()
		o.review("You pay").decline()
		agent.Await(first)
		o.hundredReviews(b, func(i int) func() {
			id := sell(agent, strconv.Itoa(100+i))
			return func() { agent.Execute(id, "").Want("status", "declined") }
		})
	})
}

func (o *owner) launchAndUnlock(b *testing.B) {
	o.launch()
	w := o.panel()
	w.sees("Locked")
	w.enter(passphrase)
	w.sees("Key in the keychain")
	b.ReportMetric(o.memory(), "MiB-unlocked")
}

// hundredReviews declines a hundred requests. Each is timed from the agent's call until the
// screen shows the review's buttons.
func (o *owner) hundredReviews(b *testing.B, prepare func(i int) (request func())) {
	var delays []time.Duration
	var button *image.RGBA
	showing := func() bool { return button != nil && bytes.Equal(o.Picture(button.Rect).Pix, button.Pix) }
	for i := range 100 {
		o.awaitNoReview()
		testkit.Eventually(o.t, "the last review to leave the screen", func() bool { return !showing() })
		request, answered := prepare(i), make(chan struct{})
		asked := time.Now()
		go func() {
			defer close(answered)
			request()
		}()
		if button == nil {
			at := o.review("Decline").corner(review.DeclineRight, review.ButtonsUp)
			button = o.Picture(image.Rectangle{at, at}.Inset(-20))
		} else {
			testkit.Eventually(o.t, "the review", showing)
			delays = append(delays, time.Since(asked))
		}
		o.review().Close()
		<-answered
	}
	slices.Sort(delays)
	b.ReportMetric(milliseconds(delays[len(delays)/2]), "median-ms")
	b.ReportMetric(milliseconds(delays[len(delays)-1]), "slowest-ms")
	b.ReportMetric(o.memory(), "MiB-at-once")
	time.Sleep(restSpell)
	o.reportMemory(b)
	o.panel().Close()
	time.Sleep(restSpell)
	b.ReportMetric(o.memory(), "MiB-panel-closed")
}

// BenchmarkPanel has the target that a long history makes no difference to opening the panel.
// The time to show the history includes the tab button's own animation.
func BenchmarkPanel(b *testing.B) {
	for _, past := range []int{10, 100_000} {
		b.Run(fmt.Sprint(past, " operations"), func(b *testing.B) {
			trader := testkit.Sandbox(b).Chain.Join()
			trader.Stop()
			addPast(b, trader.State, past)
			o := newOwner(b)
			o.UseState(trader.State)
			o.StartTray()
			testkit.Program(b, "chainwhisper-app")
			started := time.Now()
			o.launch("--background")
			o.status("Manual approval")
			b.ReportMetric(milliseconds(time.Since(started)), "start-ms")
			o.Notifications()
			used := o.processorTime()
			b.ReportMetric(milliseconds(o.untilDrawn(func() { o.tray("Open ChainWhisper") })), "open-ms")
			b.ReportMetric(milliseconds(o.processorTime()-used), "open-cpu-ms")
			w := o.panel()
			tab, _ := w.sees("Connected", "Activity").find("Activity")
			o.Point(tab)
			b.ReportMetric(milliseconds(o.untilDrawn(func() { o.Tool("xdotool", "click", "1") })), "history-ms")
			w.sees("Sell USDC.e for COTI")
			o.reportMemory(b)
		})
	}
}

// untilDrawn returns the time from an act to the last change of the screen that follows it.
func (o *owner) untilDrawn(act func()) (took time.Duration) {
	const quiet = 2 * time.Second
	last, start := o.still(func() image.Rectangle { return testkit.WholeScreen }), time.Now()
	act()
	testkit.Eventually(o.t, "the screen to change and settle", func() bool {
		if now := o.Picture(testkit.WholeScreen); !bytes.Equal(now.Pix, last.Pix) {
			last, took = now, time.Since(start)
		}
		return took > 0 && time.Since(start) > took+quiet
	})
	return took
}

// addPast writes finished swaps straight into a sandbox wallet's store, since running them would take an hour.
func addPast(t testing.TB, directory string, count int) {
	const (
		arrivals   = store.Table[string]("arrivals")
		operations = store.Table[*runner.Operation]("operations")
	)
	key, err := wallet.Throwaway(directory)
	testkit.Check(t, err)
	records, err := store.Open(filepath.Join(wallet.Folder(directory, key.Address()), "store.db"), key.StoreKey())
	testkit.Check(t, err)
	swap := runner.Operation{By: actor.Named("desk"), Summary: "Sell USDC.e for COTI", Status: runner.Completed, Results: []runner.Result{{Outcome: &action.Outcome{
		Paid:     []action.Leg{{Asset: manifest.MustAsset("USDC.e"), Amount: big.NewInt(50_000)}},
		Received: []action.Leg{{Asset: manifest.COTI(), Amount: big.NewInt(1e18)}}, Fee: new(big.Int),
	}}}}
	for left := count; left > 0; {
		testkit.Check(t, records.Update(func(tx *store.Tx) (err error) {
			for range min(left, 2000) {
				if swap.Seq, err = arrivals.Next(tx); err != nil {
					return err
				}
				swap.ID, swap.PlannedAt = fmt.Sprint("past-", swap.Seq), time.Now().Add(-time.Duration(left)*time.Minute)
				swap.FinishedAt = swap.PlannedAt
				left--
				if err := errors.Join(arrivals.Put(tx, store.Number(swap.Seq), swap.ID), operations.Put(tx, swap.ID, &swap)); err != nil {
					return err
				}
			}
			return nil
		}))
	}
	testkit.Check(t, records.Close())
}
