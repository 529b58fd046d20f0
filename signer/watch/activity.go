package watch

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
func (w *watcher) watchActivity() {
	for delay := time.Duration(0); w.Sleep(delay); delay = activityEvery {
		if err := w.notifyActivity(); err != nil && w.Lifetime.Err() == nil {
			slog.Debug("reading the wallet's activity", "error", err)
		}
	}
}

func (w *watcher) notifyActivity() error {
	cursor, err := activityCursor.Read(w.Store, store.Only)
	if err != nil {
		return err
	}
	var page ledger.Activity
	if cursor.IsZero() {
		page.Cursor, err = w.Ledger.CursorAt(w.Lifetime, w.Now())
	} else if page, err = w.Ledger.Activity(w.Lifetime, cursor); len(page.Events) == 0 {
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
		w.Notices.Post(activityTitles[event.Kind], body)
	}
	defer w.Changes.Announce()
	return w.Store.Update(func(tx *store.Tx) error { return activityCursor.Put(tx, store.Only, page.Cursor) })
}
