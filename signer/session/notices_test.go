package session

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"chainwhisper/signer/owner"
)

func TestABusyNightMakesFewNotices(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shown atomic.Int32
		n := Notices{Send: func(owner.Notice) { shown.Add(1) }}
		for range 8 * 60 * 6 {
			n.Post("An agent traded under a policy", "Swap")
			time.Sleep(10 * time.Second)
		}
		time.Sleep(2 * longestSpell)
		night := shown.Load()
		n.Post("An agent traded under a policy", "Swap")
		synctest.Wait()
		if night != 21 || shown.Load() != night+1 {
			t.Errorf("%d notices in the night, and %d for a trade after a lull", night, shown.Load()-night)
		}
	})
}

func TestAFloodOfNoticesBecomesTwo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shown := make(chan owner.Notice, 100)
		n := Notices{Send: func(notice owner.Notice) { shown <- notice }}
		for range 50 {
			n.Post("Traded", "Sell COTI")
		}
		time.Sleep(time.Hour)
		if len(shown) != 2 || (<-shown).Body != "Sell COTI" || (<-shown).Body != "49 more since the last notice. The latest: Sell COTI" {
			t.Errorf("%d notices are left over", len(shown))
		}
	})
}
