package watch

import (
	"strings"
	"testing"

	"chainwhisper/runtime/order"
)

func TestADailyStopPromisesOnlyWhatWillBeSigned(t *testing.T) {
	open := []*order.Order{{Recurring: &order.Recurring{}}}
	if text := afterDailyStop(open, false); !strings.Contains(text, "being paused") || strings.Contains(text, "still be filled") {
		t.Error(text)
	}
	if text := afterDailyStop(open, true); strings.Contains(text, "being paused") || !strings.Contains(text, "still be filled") {
		t.Error(text)
	}
}
