package action

import "chainwhisper/runtime/manifest"

// Redacted is a Leg as anyone may see it: whole tokens, or only the asset where the amount is private.
type Redacted struct {
	Asset   *manifest.Asset `json:"asset"`
	Amount  string          `json:"amount,omitempty"`
	Private bool            `json:"private,omitempty"`
}

// Redact is the one way from a leg to an agent or a receipt. An unknown amount counts as private.
func (l Leg) Redact() Redacted {
	if l.Confidential || l.Amount == nil {
		return Redacted{Asset: l.Asset, Private: true}
	}
	return Redacted{Asset: l.Asset, Amount: l.Asset.Format(l.Amount)}
}

// Redact redacts each leg.
func Redact(legs []Leg) (shown []Redacted) {
	for _, leg := range legs {
		shown = append(shown, leg.Redact())
	}
	return shown
}
