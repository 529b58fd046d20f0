// Package link writes and reads the ChainWhisper web app's links to orders.
//
// An order link is safe to show. A share link carries the order's access secret
// in its path, so the whole of it is secret: [HasSecret] finds one in any
// text, and no error from this package quotes its input.
package link

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"

	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
)

// maxDecimalBits is what a JavaScript number holds exactly.
const maxDecimalBits = 53

var escrowQueries = map[manifest.Key]string{manifest.PrivateEscrow: "?escrow=private", manifest.DirectEscrow: "?escrow=direct"}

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
	return m.LinkOrigin + "/otc/order/link/" + encodeCode(local, s) + escrowQueries[id.Escrow]
}

// A code is base64url of a marker, a header, the local id and perhaps a secret.
const (
	fixedMarker   = 0x55 // the id takes maxIDSize bytes
	compactMarker = 0x56 // the header gives the id's size
	headerSize    = 2
	maxIDSize     = 6

	// The lengths, in characters, of codes that hold a secret.
	minSecretCode = 47
	maxSecretCode = 54
)

// encodeCode needs an id from 1 to 2^48-1.
func encodeCode(id uint64, s secret.Secret) string {
	digits := strings.TrimLeft(string(binary.BigEndian.AppendUint64(nil, id)), "\x00")
	header := byte(len(digits)-1) << 1
	if !s.IsZero() {
		header |= 1
	}
	raw := append([]byte{compactMarker, header}, digits...)
	return base64.RawURLEncoding.EncodeToString(append(raw, s.RevealBytes()...))
}

func decodeCode(code string) (id uint64, s secret.Secret, ok bool) {
	// The decoder would skip line breaks.
	if len(code) > maxSecretCode || strings.ContainsAny(code, "\r\n") {
		return 0, s, false
	}
	raw, err := base64.RawURLEncoding.DecodeString(strings.ReplaceAll(strings.ReplaceAll(code, "+", "-"), "/", "_"))
	if err != nil || len(raw) < headerSize || raw[0] != compactMarker && raw[0] != fixedMarker {
		return 0, s, false
	}
	idSize, secretSize := maxIDSize, int(raw[1]&1)*secret.Size
	if raw[0] == compactMarker {
		idSize = int(raw[1]>>1&7) + 1
	}
	if idSize > maxIDSize || len(raw) != headerSize+idSize+secretSize {
		return 0, s, false
	}
	for _, digit := range raw[headerSize : headerSize+idSize] {
		id = id<<8 | uint64(digit)
	}
	if secretSize > 0 {
		s, err = secret.FromBytes(raw[headerSize+idSize:])
	}
	return id, s, id > 0 && err == nil
}
