package grant

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestRepeatingACallJoinsItsQuestionAndCollectsTheAnswerOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var questions pending[int64]
		var asked atomic.Int64
		call := func() (int64, error) {
			ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
			defer cancel()
			return questions.join(ctx, "policy", func() (int64, error) {
				number := asked.Add(1)
				time.Sleep(90 * time.Second)
				return number, nil
			})
		}
		for range 2 {
			if _, err := call(); !errors.Is(err, ErrPending) {
				t.Fatalf("before the owner answered: %v", err)
			}
		}
		time.Sleep(time.Minute)
		if answer, err := call(); err != nil || answer != 1 {
			t.Fatalf("got answer %d, %v", answer, err)
		}
		if _, err := call(); !errors.Is(err, ErrPending) || asked.Load() != 2 {
			t.Errorf("an answer served twice: %v", err)
		}
		time.Sleep(time.Hour)
	})
}
