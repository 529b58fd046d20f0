package signer

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"chainwhisper/runtime/order"
	"chainwhisper/signer/owner"
)

func TestABusyNightMakesFewNotices(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shown atomic.Int32
		n := notices{send: func(owner.Notice) { shown.Add(1) }}
		for range 8 * 60 * 6 {
			n.post("An agent traded under a policy", "Swap")
			time.Sleep(10 * time.Second)
		}
		time.Sleep(2 * longestSpell)
		night := shown.Load()
		n.post("An agent traded under a policy", "Swap")
		synctest.Wait()
		if night != 21 || shown.Load() != night+1 {
			t.Errorf("%d notices in the night, and %d for a trade after a lull", night, shown.Load()-night)
		}
	})
}

func TestADailyStopPromisesOnlyWhatWillBeSigned(t *testing.T) {
	open := []*order.Order{{Recurring: &order.Recurring{}}}
	if text := afterDailyStop(open, false); !strings.Contains(text, "being paused") || strings.Contains(text, "still be filled") {
		t.Error(text)
	}
	if text := afterDailyStop(open, true); strings.Contains(text, "being paused") || !strings.Contains(text, "still be filled") {
		t.Error(text)
	}
}
