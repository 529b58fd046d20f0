// Package link writes and reads the ChainWhisper web app's links to orders.
//
// An order link is safe to show. A share link carries the order's access secret
// in its path, so the whole of it is secret: [HasSecret] finds one in any
// text, and no error from this package quotes its input.
package link

import (
	"errors"
	"strconv"

	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
)

// maxDecimalBits is what a JavaScript number holds exactly.
const maxDecimalBits = 53

// Order returns the link to an order, or "" if no link can hold its id.
func Order(m *manifest.Manifest, id order.ID) string { return format(m, id, secret.Secret{}) }

// Share returns the link that lets its holder read and fill an unlisted order.
// It is for the owner's eyes and clipboard only.
func Share(m *manifest.Manifest, id order.ID, s secret.Secret) (string, error) {
	if s.IsZero() {
		return "", secret.ErrNoSecret
	}
	text := format(m, id, s)
	if text == "" || id.Escrow == manifest.RecurringEscrow {
		return "", errors.New("this order cannot have a share link")
	}
	return text, nil
}

func format(m *manifest.Manifest, id order.ID, s secret.Secret) string {
	bits, local := id.Local.BitLen(), id.Local.Uint64()
	if id.Escrow == manifest.RecurringEscrow && bits > 0 && bits <= maxDecimalBits {
		return m.LinkOrigin + "/otc/order/recurring/" + strconv.FormatUint(local, 10)
	}
	if bits == 0 || bits > 8*maxIDSize {
		return ""
	}
	text := m.LinkOrigin + "/otc/order/link/" + encodeCode(local, s)
	switch id.Escrow {
	case manifest.PrivateEscrow:
		return text + "?escrow=private"
	case manifest.DirectEscrow:
		return text + "?escrow=direct"
	default:
		return text
	}
}
