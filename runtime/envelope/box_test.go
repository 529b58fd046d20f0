package envelope

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

var wallet = common.Address{1}

func network(t *testing.T) config.Network {
	return check.Must(config.At(filepath.Join(t.TempDir(), "state")).Network())
}

func expect(t *testing.T, box *Box[string], id string, code fault.Code) {
	t.Helper()
	if _, err := box.Open(id); !fault.Is(err, code) {
		t.Errorf("got %v, want %s", err, code)
	}
}

func TestFirstUsersAgreeOnThePairingKey(t *testing.T) {
	n := network(t)
	sealed := make([]Envelope, 8)
	var group sync.WaitGroup
	for i := range sealed {
		group.Go(func() {
			sealed[i] = check.Must(check.Must(NewBox[string](n)).Seal("private 1234.5", wallet, "Sell", time.Time{}))
		})
	}
	group.Wait()
	box, hashes := check.Must(NewBox[string](n)), map[common.Hash]bool{}
	for _, e := range sealed {
		plan := check.Must(box.Open(e.OperationID))
		if plan.Payload != "private 1234.5" || plan.Envelope.Match(e) != nil || plan.For(wallet) != nil || hashes[e.OperationHash] {
			t.Errorf("plan = %+v", plan)
		}
		hashes[e.OperationHash] = true
		if bytes.Contains(check.Must(os.ReadFile(box.path(e.OperationID))), []byte("1234.5")) {
			t.Error("the payload is stored in plain text")
		}
		e.Summary = "Buy"
		if !fault.Is(plan.Envelope.Match(e), fault.EnvelopeTampered) || !fault.Is(plan.For(common.Address{2}), fault.WalletMismatch) {
			t.Error("a changed copy or another wallet passes")
		}
	}
}

func TestChangedPlansAreRefused(t *testing.T) {
	n := network(t)
	box := check.Must(NewBox[string](n))
	id := check.Must(box.Seal("plan", wallet, "", time.Time{})).OperationID
	original := check.Must(os.ReadFile(box.path(id)))
	for at := range original {
		changed := bytes.Clone(original)
		changed[at] ^= 1
		check.Must(0, os.WriteFile(box.path(id), changed, 0o600))
		if _, err := box.Open(id); err == nil {
			t.Fatalf("byte %d is not covered", at)
		}
	}
	check.Must(0, os.WriteFile(box.path(id), original, 0o600))
	check.Must(0, os.WriteFile(box.path("copy"), original, 0o600))
	expect(t, box, "copy", fault.EnvelopeTampered)
	expect(t, box, "../pairing.key", fault.EnvelopeInvalid)

	elsewhere := n
	elsewhere.Manifest = manifest.Sandbox()
	expect(t, check.Must(NewBox[string](elsewhere)), id, fault.EnvelopeInvalid)
	elsewhere.Manifest = new(*manifest.Mainnet())
	elsewhere.Manifest.Contracts = nil
	expect(t, check.Must(NewBox[string](elsewhere)), id, fault.RegistryChanged)
	n.Config.PairingSecret = strings.Repeat("s", 32)
	expect(t, check.Must(NewBox[string](n)), id, fault.PairingFailed)

	check.Must(0, box.Remove(id))
	expect(t, box, id, fault.OperationNotFound)
}

func TestLifetime(t *testing.T) {
	box, start := check.Must(NewBox[string](network(t))), time.Now()
	at := func(offset time.Duration) { box.Now = func() time.Time { return start.Add(offset) } }
	at(0)
	short := check.Must(box.Seal("plan", wallet, "", start.Add(time.Minute))).OperationID
	m := manifest.Mainnet()
	forged := sealed{ChainID: m.ChainID, ManifestHash: m.Hash(), IssuedAt: start, ExpiresAt: start.Add(time.Hour), Payload: []byte(`""`)}
	check.Must(0, os.WriteFile(box.path("long"), check.Must(box.encrypt("long", forged)), 0o600))

	at(-6 * time.Second)
	expect(t, box, short, fault.EnvelopeExpired)
	at(54 * time.Second)
	check.Must(0, box.RemoveExpired())
	check.Must(box.Open(short))
	at(55 * time.Second)
	expect(t, box, short, fault.EnvelopeExpired)
	if plan, err := box.Open("long"); err != nil || plan.Deadline.After(start.Add(Lifetime)) {
		t.Errorf("a plan that claims an hour is not cut to the lifetime: %s, %v", plan.Deadline, err)
	}
	at(Lifetime + time.Minute)
	expect(t, box, "long", fault.EnvelopeExpired)
	check.Must(0, box.RemoveExpired())
	expect(t, box, short, fault.OperationNotFound)
}
