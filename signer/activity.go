package signer

import (
	"log/slog"
	"time"

	"chainwhisper/runtime/ledger"
	"chainwhisper/signer/store"
)

const activityEvery = 15 * time.Second

// activityCursor is how far the owner has been notified, so that a restart misses nothing.
const activityCursor = store.Table[ledger.Cursor]("activity-cursor")

var activityTitles = map[ledger.Kind]string{
	ledger.Filled:    "Your order was filled",
	ledger.Countered: "Your order was countered",
	ledger.Expired:   "Your order expired",
	ledger.Message:   "A message arrived",
}

// watchActivity notifies the owner of what others do to the wallet's orders.
func (s *session) watchActivity() {
	for delay := time.Duration(0); s.sleep(delay); delay = activityEvery {
		if err := s.notifyActivity(); err != nil && s.ctx.Err() == nil {
			slog.Debug("reading the wallet's activity", "error", err)
		}
	}
}

func (s *session) notifyActivity() error {
	var cursor ledger.Cursor
	err := s.store.View(func(tx *store.Tx) (err error) {
		cursor, _, err = activityCursor.Get(tx, only)
		return err
	})
	if err != nil {
		return err
	}
	var page ledger.Activity
	if cursor.IsZero() {
		page.Cursor, err = s.ledger.CursorAt(s.ctx, s.Now())
	} else if page, err = s.ledger.Activity(s.ctx, cursor); len(page.Events) == 0 {
		return err
	}
	if err != nil {
		return err
	}
	for _, event := range page.Events {
		body := "An agent can read it. Its content is never shown here."
		if event.Kind != ledger.Message {
			body = "Order " + event.Order.Short() + "."
		}
		s.notices.post(activityTitles[event.Kind], body)
	}
	defer s.changes.announce()
	return s.store.Update(func(tx *store.Tx) error { return activityCursor.Put(tx, only, page.Cursor) })
}
