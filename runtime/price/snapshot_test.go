package price

import (
	"math/big"
	"testing"
	"time"

	"chainwhisper/runtime/manifest"
)

func TestAnExpiredOrUndatedQuoteSetsNoPrice(t *testing.T) {
	now := time.Now()
	for expiry, fresh := range map[time.Time]bool{now.Add(time.Second): true, now: false, {}: false} {
		snapshot := NewSnapshot(now, Quote{Venue: Carbon, Asset: manifest.COTI(), USD: big.NewRat(1, 20), ExpiresAt: expiry})
		if _, err := snapshot.USD(manifest.COTI()); (err == nil) != fresh {
			t.Errorf("a quote that expires at %s gave %v", expiry, err)
		}
	}
}
