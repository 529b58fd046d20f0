package signer

import (
	"log/slog"
	"time"

	"chainwhisper/runtime/node"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// seenNonce is the chain's count of the wallet's transactions at the last start.
const seenNonce = store.Table[uint64]("seen-nonce")

// checkNonces pauses autonomy if the wallet has sent something that the store does not
// know of: the store may be an old copy, with budgets that have since been spent.
func (s *session) checkNonces() {
	defer close(s.noncesChecked)
	var onChain uint64
	ask := func(b *node.Batch) { node.PendingNonce(b, s.key.Address()).Into(&onChain) }
	for s.node.Ask(s.ctx, ask) != nil {
		if !s.sleep(3 * time.Second) {
			return
		}
	}
	var seen, next uint64
	var startedBefore bool
	err := s.store.View(func(tx *store.Tx) (err error) {
		if seen, startedBefore, err = seenNonce.Get(tx, only); err != nil {
			return err
		}
		next, err = runner.NextNonce(tx)
		return err
	})
	if err == nil && startedBefore && onChain > max(seen, next) {
		err = s.engage(halt.Pause, "The wallet has sent transactions that this app has no record of.")
	}
	if err == nil && (!startedBefore || onChain > max(seen, next)) {
		err = s.store.Update(func(tx *store.Tx) error { return seenNonce.Put(tx, only, onChain) })
	}
	if err != nil {
		slog.Error("cannot compare the wallet's nonces", "error", err)
		s.brakes.add(held{Paused: true, Reason: "The wallet's records could not be checked."})
	}
}
