package signer

import (
	"context"
	"io"
	"sync"

	"chainwhisper/runtime/fault"
	"chainwhisper/signer/dashboard"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// panel holds a session's dashboard, which is made when the owner first looks.
type panel struct {
	once      sync.Once
	dashboard *dashboard.Dashboard
}

func (s *Signer) dashboard() (*dashboard.Dashboard, error) {
	n, err := s.unlocked()
	if err != nil {
		return nil, err
	}
	n.panel.once.Do(func() {
		n.panel.dashboard = &dashboard.Dashboard{
			Lifetime: n.ctx, Manifest: n.manifest, Wallet: n.key.Address(), Store: n.store, Node: n.node, Prices: n.prices,
			Ledger: n.ledger, PrivacyKey: n.private.Key, Live: n.runner.Live, Now: n.Now,
		}
	})
	return n.panel.dashboard, nil
}

// Holdings implements owner.Controls.
func (s *Signer) Holdings(ctx context.Context) owner.Holdings {
	d, err := s.dashboard()
	if err != nil {
		return owner.Holdings{Stale: fault.From(err).Message}
	}
	return d.Holdings(ctx)
}

// History implements owner.Controls.
func (s *Signer) History(ctx context.Context, cursor string) ([]owner.Activity, string, error) {
	d, err := s.dashboard()
	if err != nil {
		return nil, "", err
	}
	return d.History(ctx, cursor)
}

// Chart implements owner.Controls.
func (s *Signer) Chart(ctx context.Context) ([]owner.Day, string, error) {
	d, err := s.dashboard()
	if err != nil {
		return nil, "", err
	}
	return d.Chart(ctx)
}

// ExportCSV implements owner.Controls.
func (s *Signer) ExportCSV(ctx context.Context, w io.Writer) error {
	d, err := s.dashboard()
	if err != nil {
		return err
	}
	return d.ExportCSV(ctx, w)
}

func (s *session) attention(tx *store.Tx, live []*runner.Operation) ([]owner.Activity, error) {
	return dashboard.Attention(tx, s.manifest, live)
}
