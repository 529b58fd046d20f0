package app_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/order"
	"chainwhisper/signer/owner"
)

const passphrase = "correct horse"

var (
	wallet             = common.HexToAddress("0x8ba1f109551bD432803012645Ac136ddd64DBA72")
	errWrongPassphrase = errors.New("that passphrase is wrong")
)

// fakeSigner is owner.Controls over a real Approvals. It records what it is asked to do.
type fakeSigner struct {
	approvals *owner.Approvals

	mu      sync.Mutex // guards the rest
	data    signerData
	calls   []string
	watcher chan struct{}
}

type signerData struct {
	owner.State
	holdings owner.Holdings
	history  []owner.Activity
	days     []owner.Day
	found    *owner.FoundKey
	keychain string
	// failure, if set, is the answer to every command and to reading history.
	failure error
}

func newFakeSigner(data signerData) *fakeSigner {
	f := &fakeSigner{data: data, watcher: make(chan struct{}, 1)}
	f.approvals = &owner.Approvals{Simulated: data.Simulated, Timeout: 5 * time.Minute, Guard: f, Changed: f.changed}
	return f
}

func (f *fakeSigner) changed() {
	select {
	case f.watcher <- struct{}{}:
	default:
	}
}

func (f *fakeSigner) edit(change func(*signerData)) {
	f.mu.Lock()
	change(&f.data)
	f.mu.Unlock()
	f.changed()
}

func (f *fakeSigner) snapshot() signerData {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.data
}

func (f *fakeSigner) note(format string, args ...any) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, fmt.Sprintf(format, args...))
	return f.data.failure
}

func (f *fakeSigner) times(call string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(f.calls), func(other string) bool { return other != call }))
}

func (f *fakeSigner) apply(change func(*signerData), format string, args ...any) error {
	err := f.note(format, args...)
	if err == nil {
		f.edit(change)
	}
	return err
}

func (f *fakeSigner) Demands(weighty bool) bool { return weighty }

func (f *fakeSigner) Check(given string) error {
	if given != passphrase {
		return errWrongPassphrase
	}
	return nil
}

func (f *fakeSigner) State() owner.State {
	state := f.snapshot().State
	for _, request := range f.approvals.Requests() {
		if request.Progress == nil {
			state.Waiting++
		}
	}
	return state
}

func (f *fakeSigner) Approvals() *owner.Approvals            { return f.approvals }
func (f *fakeSigner) Watch(context.Context) <-chan struct{}  { return f.watcher }
func (f *fakeSigner) KeychainProblem(context.Context) string { return f.snapshot().keychain }

func (f *fakeSigner) ForgoKeychain() {}

func (f *fakeSigner) FoundKey() (owner.FoundKey, bool) {
	if found := f.snapshot().found; found != nil {
		return *found, true
	}
	return owner.FoundKey{}, false
}

func (f *fakeSigner) RemoveFoundKey() error {
	return f.apply(func(d *signerData) { d.found = nil }, "RemoveFoundKey")
}

func describe(source owner.KeySource) string {
	if source.Found {
		return "found"
	}
	return source.Hex + string(source.File) + source.FilePassphrase
}

func (f *fakeSigner) SetUpWallet(_ context.Context, source owner.KeySource, passphrase string) error {
	return f.apply(func(d *signerData) {
		d.Phase, d.Wallet, d.HasPassphrase = owner.Ready, wallet, passphrase != ""
	}, "SetUpWallet %s %q", describe(source), passphrase)
}

func (f *fakeSigner) ReplaceWallet(_ context.Context, source owner.KeySource, passphrase string) error {
	return f.apply(func(d *signerData) { d.Phase, d.Wallet = owner.Ready, common.Address{1} }, "ReplaceWallet %s %q", describe(source), passphrase)
}

func (f *fakeSigner) Unlock(_ context.Context, given string) error {
	if err := f.Check(given); err != nil {
		return err
	}
	return f.apply(func(d *signerData) { d.Phase = owner.Ready }, "Unlock")
}

func (f *fakeSigner) Lock() { _ = f.apply(func(d *signerData) { d.Phase = owner.Locked }, "Lock") }

func (f *fakeSigner) ChangePassphrase(_ context.Context, current, next string) error {
	return f.note("ChangePassphrase %q %q", current, next)
}

func (f *fakeSigner) ExportBackup(_ context.Context, w io.Writer, given, backupPassphrase string) error {
	if err := f.Check(given); err != nil {
		return err
	}
	_, err := io.WriteString(w, "backup under "+backupPassphrase)
	return err
}

func (f *fakeSigner) EnablePrivacy(context.Context) error {
	return f.apply(func(d *signerData) { d.PrivacyReady = true }, "EnablePrivacy")
}

func (f *fakeSigner) Pause() error { return f.apply(func(d *signerData) { d.Paused = true }, "Pause") }
func (f *fakeSigner) Stop() error  { return f.apply(func(d *signerData) { d.Stopped = true }, "Stop") }

func (f *fakeSigner) Revoke(id string) error {
	return f.apply(func(d *signerData) {
		d.Policies = slices.DeleteFunc(slices.Clone(d.Policies), func(p owner.Policy) bool { return p.ID == id })
	}, "Revoke %s", id)
}

func (f *fakeSigner) CutOff(agent string) error            { return f.note("CutOff %s", agent) }
func (f *fakeSigner) Resume(context.Context) error         { return f.note("Resume") }
func (f *fakeSigner) ClearStop(context.Context) error      { return f.note("ClearStop") }
func (f *fakeSigner) PauseAndCancel(context.Context) error { return f.note("PauseAndCancel") }

func (f *fakeSigner) CreatePolicy(_ context.Context, draft owner.PolicyDraft) error {
	return f.note("CreatePolicy %v", draft)
}

func (f *fakeSigner) Holdings(context.Context) owner.Holdings {
	_ = f.note("Holdings")
	return f.snapshot().holdings
}

func (f *fakeSigner) CancelOrder(_ context.Context, id order.ID) error {
	return f.note("CancelOrder %s", id.Local.Dec())
}

func (f *fakeSigner) ShareLink(_ context.Context, id order.ID) (string, error) {
	return "link to " + id.Local.Dec(), f.note("ShareLink")
}

func (f *fakeSigner) AcceptLink(_ context.Context, link string) (order.ID, error) {
	return orderID(42), f.note("AcceptLink %s", link)
}

func (f *fakeSigner) History(_ context.Context, cursor string) ([]owner.Activity, string, error) {
	const pageSize = 20
	data := f.snapshot()
	if data.failure != nil {
		return nil, "", data.failure
	}
	rest := data.history[len(cursor)*pageSize:]
	if len(rest) > pageSize {
		return rest[:pageSize], cursor + "+", nil
	}
	return rest, "", nil
}

func (f *fakeSigner) Chart(context.Context) ([]owner.Day, string, error) {
	data := f.snapshot()
	return data.days, "Trades in assets with no reference price are left out.", data.failure
}

func (f *fakeSigner) ExportCSV(_ context.Context, w io.Writer) error {
	_, err := io.WriteString(w, "time,title\n")
	return errors.Join(err, f.note("ExportCSV"))
}

func (f *fakeSigner) ExportReceipts(io.Writer) error { return f.note("ExportReceipts") }

func (f *fakeSigner) Remedy(_ context.Context, id string, remedy owner.Remedy) error {
	return f.note("Remedy %s %s", id, remedy)
}

func (f *fakeSigner) ChangeSettings(_ context.Context, next owner.Settings) error {
	return f.apply(func(d *signerData) { d.Settings = next }, "ChangeSettings %v", next)
}

func (f *fakeSigner) Diagnostics(context.Context) string {
	return "version: 0.1.0\nnetwork: COTI Mainnet\nphase: ready\nkeychain: usable\npolicies: 2"
}

// fakeHost has a real wallet's signer and a paper one's.
type fakeHost struct {
	real, paper *fakeSigner
	onPaper     atomic.Bool
}

func (h *fakeHost) Paper() bool { return h.onPaper.Load() }

func (h *fakeHost) Controls() owner.Controls {
	if h.Paper() {
		return h.paper
	}
	return h.real
}

func (h *fakeHost) SetPaper(_ context.Context, on bool) error {
	h.onPaper.Store(on)
	return nil
}
