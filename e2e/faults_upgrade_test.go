package e2e

import (
	"archive/zip"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/receipt"
	"chainwhisper/sandbox/control"
	"chainwhisper/signer/private"
	"chainwhisper/signer/store"
	"chainwhisper/signer/wallet"
)

var newState = flag.String("new-state", "", "first save this version's state as the named file in testdata, such as state-2.zip")

// savedState is what the version that saved a state said of it. The wallet is a sandbox's throwaway one.
type savedState struct {
	At                                                 time.Time
	Wallet                                             common.Address
	Policy, Swap, Unlisted, Declined, Pending, Waiting string
	Received, Handle                                   string
	SwapHash, PendingHash, AccessHash                  common.Hash
}

func storePath(directory string, address common.Address) string {
	return filepath.Join(wallet.Folder(directory, address), "store.db")
}

// A saved state is never made again: it stands for what owners have on their disks.
func TestEverySavedStateStillOpens(t *testing.T) {
	t.Parallel()
	if *newState != "" {
		saveState(t, filepath.Join("testdata", *newState))
	}
	paths, err := filepath.Glob("testdata/state-*.zip")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no saved state: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := zip.OpenReader(path)
			testkit.Check(t, err)
			defer func() { testkit.Check(t, archive.Close()) }()
			openState(t, func(name string) []byte {
				data, err := fs.ReadFile(archive, name)
				testkit.Check(t, err)
				return data
			})
		})
	}
}

func openState(t *testing.T, file func(name string) []byte) {
	var saved savedState
	testkit.Check(t, json.Unmarshal(file("expected.json"), &saved))
	l := chaintest.NewLiar(t)
	var resent atomic.Bool
	l.LieAbout(chaintest.SendMethod, func(call chaintest.Call) chaintest.Answer {
		if call.Transaction(t).Hash() == saved.PendingHash {
			resent.Store(true)
		}
		return chaintest.Answer{Result: chaintest.Encoded(common.Hash{})}
	})
	h := testkit.Connect(t, l.LyingURL).NewHosted()
	path, export := storePath(h.Home.State, saved.Wallet), filepath.Join(h.Home.Folder, "receipts.json")
	testkit.Check(t, config.MakeDirectory(filepath.Dir(path)))
	for to, name := range map[string]string{path: "store.db", export: "receipts.json", filepath.Join(h.Home.State, wallet.ThrowawayFile): "key"} {
		testkit.Check(t, os.WriteFile(to, file(name), 0o600))
	}
	if verdict, problem, status := h.Home.Run(t, "verify", export, "--wallet", saved.Wallet.Hex()); status != 0 {
		t.Errorf("the saved export gave %s%s", verdict, problem)
	}
	wantSecret(t, h.Home.State, saved)

	h.Clock.Jump(time.Until(saved.At))
	h.Answer(testkit.Decline)
	h.Start()
	agent := h.Home.Agent(t, "desk")
	agent.Sign("autonomy_status", `{}`).Want("value.globalPaused", "true", "value.policies.0.policy.id", saved.Policy,
		"value.policies.0.policy.limits.cumulativeSpend.0.amount", "250000000", "value.policies.0.remaining.spendByAsset.0.amount", "170000000")
	agent.Sign("signer_status", `{}`).Want("agent.allowed", "true", "aesConfigured", "true")
	agent.Await(saved.Swap).Want("status", "completed", "result.paid.0.amount", "80", "result.received.0.amount", saved.Received, "transactionHashes.1", saved.SwapHash.Hex())
	agent.Await(saved.Unlisted).Want("status", "completed", "result.order.handle", saved.Handle)
	agent.Await(saved.Declined).Want("status", "declined", "errorCode", "CONFIRMATION_DECLINED")
	agent.Await(saved.Waiting).Want("status", "declined", "summary", "Offer COTI for USDT")
	agent.Sign("get_operation", `{"operationId":%q}`, saved.Pending).Want("transactionHashes.0", saved.PendingHash.Hex(), "nextPollingIntervalMs", "1000")
	testkit.Eventually(t, "the stored bytes to be sent again", resent.Load)

	var log strings.Builder
	testkit.Check(t, h.ExportReceipts(&log))
	if verdict, err := receipt.Verify(t.Context(), strings.NewReader(log.String()), receipt.Options{}); err != nil || !verdict.OK() || !strings.Contains(log.String(), saved.Waiting) {
		t.Errorf("the old log, continued, gave %+v, %v", verdict, err)
	}
}

func wantSecret(t *testing.T, directory string, saved savedState) {
	key, err := wallet.Throwaway(directory)
	testkit.Check(t, err)
	records, err := store.Open(storePath(directory, saved.Wallet), key.StoreKey())
	testkit.Check(t, err)
	defer func() { testkit.Check(t, records.Close()) }()
	keeper, err := private.Open(records, key)
	testkit.Check(t, err)
	if secrets, err := keeper.Secrets(); err != nil || len(secrets) != 1 || !secrets[0].Matches(saved.AccessHash) {
		t.Errorf("the order's secret is not among the %d kept: %v", len(secrets), err)
	}
}

// saveState trades through the built programs, kills the signer in mid-work, and keeps what it left.
func saveState(t *testing.T, path string) {
	trader, agent := guest(t, "ask")
	saved := savedState{Wallet: trader.Wallet}
	trader.Type("y", "y", "y", "n", "y")
	saved.Policy = agent.Policy(busyPolicy)
	swap := agent.Execute(sell(agent, "80"), saved.Policy).Want("status", "completed")
	saved.Swap, saved.Received, saved.SwapHash = swap.Get("operationId"), swap.Get("result.received.0.amount"), common.HexToHash(swap.Get("transactionHashes.1"))
	unlisted := agent.Trade("create_trade", unlistedOffer)
	saved.Unlisted, saved.Handle = unlisted.Get("operationId"), unlisted.Get("result.order.handle")
	saved.AccessHash = trader.Chain.Order(saved.Handle).AccessHash
	saved.Declined = agent.Execute(sell(agent, "1"), "").Want("status", "declined").Get("operationId")

	trader.Chain.Faults(control.Faults{HoldMining: true})
	saved.Pending = agent.Submit(agent.Prepare("create_trade", offerCOTI), "").Get("operationId")
	awaitSigned(t, agent, saved.Pending, "1")
	saved.PendingHash = common.HexToHash(agent.Sign("get_operation", `{"operationId":%q}`, saved.Pending).Get("transactionHashes.0"))
	saved.Waiting = agent.Submit(agent.Prepare("create_trade", strings.Replace(offerCOTI, "USDC.e", "USDT", 1)), "").Get("operationId")
	agent.Sign("pause_autonomy", `{}`)
	export := filepath.Join(trader.Folder, "receipts.json")
	trader.Do("export " + export)
	trader.Kill()
	saved.At = time.Now()

	files := fstest.MapFS{"expected.json": {Data: chaintest.Encoded(saved)}}
	for name, from := range map[string]string{
		"store.db": storePath(trader.State, trader.Wallet), "receipts.json": export, "key": filepath.Join(trader.State, wallet.ThrowawayFile),
	} {
		data, err := os.ReadFile(from)
		testkit.Check(t, err)
		files[name] = &fstest.MapFile{Data: data}
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	testkit.Check(t, err)
	archive := zip.NewWriter(out)
	testkit.Check(t, archive.AddFS(files))
	testkit.Check(t, archive.Close())
	testkit.Check(t, out.Close())
}
