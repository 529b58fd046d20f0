package session

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"chainwhisper/runtime/attest"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/actor"
	"chainwhisper/signer/halt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/store"
)

// settings are the owner's choices. They live in the encrypted store, since an agent may
// be able to edit any settings file, and a node that lies defeats every check.
type settings struct {
	// RPCURL is "" for the network's own.
	RPCURL           string `json:"rpcUrl,omitempty"`
	FeedsOff         bool   `json:"feedsOff,omitempty"`
	AlwaysPassphrase bool   `json:"alwaysPassphrase,omitempty"`
}

const savedSettings = store.Table[*settings]("settings")

// connect loads the settings, and prepares the node and the feeds that they name.
func (s *Session) connect(ctx context.Context) error {
	saved, err := savedSettings.Read(s.Store, store.Only)
	if err == nil && saved == nil {
		saved, err = s.firstSettings(ctx)
	}
	if err != nil {
		return err
	}
	s.settings.Store(saved)
	current := *saved
	if s.Node, err = node.Dial(s.rpcURL(current)); err != nil {
		return err
	}
	var feeds price.Feeds
	if !current.FeedsOff {
		feeds.CarbonURL = cmp.Or(s.Manifest.CarbonURL, s.Network.CarbonURL)
		feeds.HyperliquidURL = cmp.Or(s.Manifest.HyperliquidURL, s.Network.HyperliquidURL)
	}
	s.Prices = price.New(s.Manifest, s.Node, feeds, s.Now)
	return config.WriteProfile(s.Network.Directory, config.Profile{Wallet: new(s.Key.Address()), RPCURL: current.RPCURL, FeedsOff: current.FeedsOff})
}

// rpcURL returns the approved node, else the manifest's. A sandbox's manifest has none, and
// its state directory names a loopback one.
func (s *Session) rpcURL(current settings) string {
	return cmp.Or(current.RPCURL, s.Manifest.RPCURL, s.Network.RPCURL)
}

// firstSettings asks about a node named in the configuration before any node is used,
// so that an owner who runs their own never shows the wallet to the public one.
func (s *Session) firstSettings(ctx context.Context) (*settings, error) {
	profile, err := config.ReadProfile(s.Network.Directory)
	if err != nil {
		return nil, err
	}
	first := &settings{FeedsOff: profile.FeedsOff}
	if proposed := s.proposedRPCURL(*first); proposed != "" {
		content := settingsReview(owner.Row{Label: "Node", Value: shownURL(proposed)})
		content.Title, content.Button = "Use the node from your configuration?", "Use this node"
		content.Findings = []owner.Finding{{Grade: owner.Warning, Text: "This address comes from a settings file or a variable, " +
			"which other programs can change. Use it only if you set it yourself."}}
		content.Notes = append(content.Notes, "Decline to use the public COTI node instead.")
		if err := s.Approvals.Confirm(ctx, actor.TheOwner, content); err == nil {
			first.RPCURL = proposed
		} else if !fault.Is(err, fault.ConfirmationDeclined) {
			return first, err
		}
	}
	return first, s.Store.Update(func(tx *store.Tx) error { return savedSettings.Put(tx, store.Only, first) })
}

func (s *Session) proposedRPCURL(current settings) string {
	if proposed := s.Network.Config.RPCURL; s.Manifest.RPCURL != "" && proposed != s.rpcURL(current) {
		return proposed
	}
	return ""
}

// Settings returns the owner's choices.
func (s *Session) Settings() owner.Settings {
	current := *s.settings.Load()
	return owner.Settings{
		RPCURL: s.rpcURL(current), ProposedRPCURL: s.proposedRPCURL(current),
		OutsideFeeds: !current.FeedsOff, AlwaysPassphrase: current.AlwaysPassphrase,
	}
}

// shownURL leaves out the parts of an address that may hold an API key.
func shownURL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "an unreadable address"
	}
	return owner.Plain(parsed.Scheme+"://"+parsed.Host, 300)
}

func settingsReview(rows ...owner.Row) owner.Content {
	return owner.Content{
		Title: "Change settings", Button: "Save settings", Guarded: true, Sections: []owner.Section{{Main: rows}},
		Notes: []string{"Every review and every limit rests on what the node and the price feeds say. Use only ones that you trust."},
	}
}

// ChangeSettings stores what the owner approves, and reports whether it takes a new session.
func (s *Session) ChangeSettings(ctx context.Context, wanted owner.Settings) (reconnect bool, err error) {
	current := *s.settings.Load()
	next := settings{RPCURL: strings.TrimSpace(wanted.RPCURL), FeedsOff: !wanted.OutsideFeeds, AlwaysPassphrase: wanted.AlwaysPassphrase}
	if next.RPCURL == s.rpcURL(settings{}) {
		next.RPCURL = ""
	}
	var rows []owner.Row
	if next.RPCURL != current.RPCURL {
		if err := s.testNode(ctx, s.rpcURL(next)); err != nil {
			return false, err
		}
		rows = append(rows, owner.Row{Label: "Node", Value: shownURL(s.rpcURL(next))})
	}
	if next.FeedsOff != current.FeedsOff {
		feeds := owner.Row{Label: "Outside price feeds", Value: "on"}
		if next.FeedsOff {
			feeds.Value = "off"
		}
		rows = append(rows, feeds)
	}
	reconnect = len(rows) > 0
	if current.AlwaysPassphrase && !next.AlwaysPassphrase {
		rows = append(rows, owner.Row{Label: "Passphrase", Value: "only for weighty approvals"})
	}
	if len(rows) > 0 {
		content := settingsReview(rows...)
		if reconnect {
			content.Notes = append(content.Notes, "Saving pauses autonomy until you resume it.")
		}
		if err := s.Approvals.Confirm(ctx, actor.TheOwner, content); err != nil {
			return false, err
		}
	}
	if reconnect {
		if err := s.Halt.Set(halt.Pause, "The node or the price feeds were changed."); err != nil {
			return false, err
		}
	}
	err = s.OwnerDid("changed the settings", func(tx *store.Tx) error { return savedSettings.Put(tx, store.Only, &next) })
	if err == nil {
		s.settings.Store(&next)
	}
	return reconnect, err
}

// testNode refuses an address that does not serve this network's registry.
func (s *Session) testNode(ctx context.Context, address string) error {
	if s.Manifest.RPCURL == "" {
		return fault.New(fault.InvalidInput, "a sandbox has its own node, which cannot be changed")
	}
	if err := config.CheckRPCURL(address); err != nil {
		return err
	}
	client, err := node.Dial(address)
	if err != nil {
		return err
	}
	_, err = client.Read(ctx, func(b *node.Batch) { attest.Require(b, s.Manifest) })
	return err
}
