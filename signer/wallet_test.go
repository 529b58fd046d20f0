package signer

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/zalando/go-keyring"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/store"
	"chainwhisper/signer/wallet"
)

const (
	passphrase = "correct horse"
	firstKey   = "0x1111111111111111111111111111111111111111111111111111111111111111"
	secondKey  = "2222222222222222222222222222222222222222222222222222222222222222"
)

var firstWallet = common.HexToAddress("0x19E7E376E7C213B7E7e7e46cc70A5dD086DAff2A")

type memoryKeychain struct{ items sync.Map }

func (k *memoryKeychain) Get(service, account string) (string, error) {
	if secret, ok := k.items.Load(service + account); ok {
		return secret.(string), nil
	}
	return "", keyring.ErrNotFound
}

func (k *memoryKeychain) Set(service, account, secret string) error {
	k.items.Store(service+account, secret)
	return nil
}

// machine is a mainnet state directory whose configured node is a loopback server that only counts.
type machine struct {
	t         *testing.T
	directory string
	keychain  memoryKeychain
	nodeURL   string
	requests  atomic.Int64
}

func newMachine(t *testing.T) *machine {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	m := &machine{t: t, directory: filepath.Join(folder, "state")}
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		m.requests.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	t.Cleanup(node.Close)
	m.nodeURL = node.URL
	must(t, config.WriteProfile(m.directory, config.Profile{FeedsOff: true}))
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m *machine) start() *Signer {
	cfg := config.At(m.directory)
	cfg.RPCURL = m.nodeURL
	network, err := cfg.Network()
	must(m.t, err)
	vault := wallet.NewVault(m.directory, &m.keychain)
	vault.Cost = 2
	s := New(Options{Network: network, Vault: vault})
	must(m.t, s.Start(m.t.Context()))
	m.t.Cleanup(s.Close)
	return s
}

// waiting returns the next request on the queue.
func waiting(t *testing.T, s *Signer) owner.Request {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if requests := s.Approvals().Requests(); len(requests) > 0 && requests[0].Progress == nil {
			return requests[0]
		}
	}
	t.Fatal("no request came")
	return owner.Request{}
}

// approving runs an action that asks one question, and approves it.
func approving(t *testing.T, s *Signer, act func(context.Context) error) error {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- act(t.Context()) }()
	request := waiting(t, s)
	must(t, s.Approvals().Approve(owner.Approval{ID: request.ID, Revision: request.Revision, Passphrase: passphrase}))
	return <-done
}

// setUp stores the first key, and approves the configured node.
func (m *machine) setUp(source owner.KeySource) *Signer {
	s := m.start()
	must(m.t, approving(m.t, s, func(ctx context.Context) error { return s.SetUpWallet(ctx, source, passphrase) }))
	return s
}

func allow(t *testing.T, s *Signer, agent string) {
	must(t, approving(t, s, func(ctx context.Context) error { return check.Must(s.unlocked()).Grants.Admit(ctx, agent) }))
}

func TestAWalletStartsLockedAndHaltsWorkMeanwhile(t *testing.T) {
	m := newMachine(t)
	m.setUp(owner.KeySource{Hex: firstKey}).Close()

	s := m.start()
	if state := s.State(); state.Phase != owner.Locked || state.Wallet != firstWallet || !state.InKeychain {
		t.Fatalf("after a restart: %+v", state)
	}
	must(t, s.Stop())
	if err := s.Unlock(t.Context(), "wrong horse"); !errors.Is(err, wallet.ErrWrongPassphrase) {
		t.Fatalf("a wrong passphrase gave %v", err)
	}
	must(t, s.Unlock(t.Context(), passphrase))
	s.Close()

	must(t, halt.Clear(m.directory, halt.Stop))
	s = m.start()
	must(t, s.Unlock(t.Context(), passphrase))
	if !s.State().Stopped {
		t.Fatal("deleting the marker released the stop")
	}
	done := make(chan error, 1)
	go func() { done <- s.ClearStop(t.Context()) }()
	request := waiting(t, s)
	if err := s.Approvals().Approve(owner.Approval{ID: request.ID, Passphrase: "wrong horse"}); !errors.Is(err, wallet.ErrWrongPassphrase) {
		t.Fatalf("clearing a stop with a wrong passphrase gave %v", err)
	}
	must(t, s.Approvals().Approve(owner.Approval{ID: request.ID, Passphrase: passphrase}))
	must(t, <-done)
	if state := s.State(); state.Stopped || !state.Paused {
		t.Errorf("after clearing the stop: %+v", state)
	}
}

func TestAnEditedSettingsFileDoesNotChangeTheNode(t *testing.T) {
	m := newMachine(t)
	m.setUp(owner.KeySource{Hex: firstKey}).Close()
	approved, planted := m.nodeURL, newMachine(t)
	m.nodeURL = planted.nodeURL
	must(t, config.WriteProfile(m.directory, config.Profile{RPCURL: planted.nodeURL}))

	s := m.start()
	must(t, s.Unlock(t.Context(), passphrase))
	before := m.requests.Load()
	s.Holdings(t.Context())
	settings := s.State().Settings
	if settings.RPCURL != approved || settings.ProposedRPCURL != planted.nodeURL || settings.OutsideFeeds || planted.requests.Load() > 0 || m.requests.Load() == before {
		t.Errorf("settings %+v; the planted node got %d requests", settings, planted.requests.Load())
	}
	settings.RPCURL = planted.nodeURL
	if err := s.ChangeSettings(t.Context(), settings); !fault.Is(err, fault.Provider) || s.State().Settings.RPCURL != approved {
		t.Errorf("a node that fails its test gave %v", err)
	}
}

func TestABackupRestoresTheKeyAndTheStore(t *testing.T) {
	s := newMachine(t).setUp(owner.KeySource{Hex: firstKey})
	allow(t, s, "desk")
	var file bytes.Buffer
	if err := s.ExportBackup(t.Context(), &file, "wrong horse", "backup words"); !errors.Is(err, wallet.ErrWrongPassphrase) || file.Len() > 0 {
		t.Fatalf("an export with a wrong passphrase gave %v", err)
	}
	must(t, s.ExportBackup(t.Context(), &file, passphrase, "backup words"))
	if strings.Contains(file.String(), firstKey[2:]) {
		t.Fatal("the backup holds the key in the clear")
	}

	elsewhere := newMachine(t).start()
	saved := append([]byte("\ufeff"), file.Bytes()...)
	must(t, elsewhere.SetUpWallet(t.Context(), owner.KeySource{File: saved, FilePassphrase: "backup words"}, passphrase))
	if state := elsewhere.State(); state.Wallet != firstWallet || len(state.Agents) != 1 || !state.Paused {
		t.Errorf("restored: %+v", state)
	}
}

func TestKeyFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"bare key":    firstKey + "\r\n",
		"signer.env":  "\ufeff# mine\r\nexport CHAINWHISPER_SIGNER_PRIVATE_KEY = \"" + firstKey[2:] + "\"\r\n",
		"legacy JSON": `{"privateKey": "` + firstKey + `"}`,
	} {
		if candidate, _, err := readKeyFile([]byte(text), ""); err != nil || !candidate.Is(firstWallet) {
			t.Errorf("%s: %v", name, err)
		}
	}
	for text, want := range map[string]string{`{"format":"chainwhisper-backup/2"}`: "newer release", "# nothing\n": "holds no key"} {
		if _, _, err := readKeyFile([]byte(text), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestADamagedStoreStopsSigningUntilTheOwnerActs(t *testing.T) {
	m := newMachine(t)
	m.setUp(owner.KeySource{Hex: firstKey}).Close()
	path := filepath.Join(wallet.Folder(m.directory, firstWallet), "store.db")
	must(t, os.WriteFile(path, nil, 0o600))

	s := m.start()
	if err := s.Unlock(t.Context(), passphrase); !errors.Is(err, store.ErrDamaged) || s.State().Phase != owner.Damaged {
		t.Fatalf("an emptied store gave %v in phase %s", err, s.State().Phase)
	}
	if err := s.ReplaceWallet(t.Context(), owner.KeySource{Hex: secondKey}, passphrase); !fault.Is(err, fault.WalletMismatch) {
		t.Fatalf("another key, with no passphrase checked, gave %v", err)
	}
	must(t, approving(t, s, func(ctx context.Context) error {
		return s.ReplaceWallet(ctx, owner.KeySource{Hex: firstKey}, passphrase)
	}))
	aside, err := filepath.Glob(path + ".damaged-*")
	if state := s.State(); err != nil || len(aside) != 1 || state.Phase != owner.Ready || !state.Paused {
		t.Errorf("set aside %v; %+v", aside, state)
	}
}

func TestAReplacementInheritsNothingAndKeepsTheOldWallet(t *testing.T) {
	m := newMachine(t)
	s := m.setUp(owner.KeySource{Hex: firstKey})
	allow(t, s, "desk")
	if err := s.ReplaceWallet(t.Context(), owner.KeySource{Hex: secondKey}, "wrong horse"); !errors.Is(err, wallet.ErrWrongPassphrase) {
		t.Fatalf("a wrong passphrase gave %v", err)
	}
	must(t, approving(t, s, func(ctx context.Context) error {
		return s.ReplaceWallet(ctx, owner.KeySource{Hex: secondKey}, passphrase)
	}))
	if state := s.State(); state.Wallet == firstWallet || len(state.Agents) > 0 {
		t.Errorf("the new wallet: %+v", state)
	}
	if kept := s.State().Replaced; len(kept) != 1 || kept[0] != firstWallet {
		t.Fatalf("the old key: the kept wallets are %v", kept)
	}
	old := owner.KeySource{Replaced: firstWallet, FilePassphrase: "wrong horse"}
	if err := s.ReplaceWallet(t.Context(), old, passphrase); !errors.Is(err, wallet.ErrWrongPassphrase) {
		t.Fatalf("bringing the old key back without its passphrase gave %v", err)
	}
	old.FilePassphrase = passphrase
	must(t, s.ReplaceWallet(t.Context(), old, passphrase))
	if state := s.State(); state.Wallet != firstWallet || len(state.Agents) != 1 || len(state.Replaced) != 1 {
		t.Errorf("the old wallet's state: %+v", state)
	}
}
