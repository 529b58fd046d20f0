// Package link writes and reads the ChainWhisper web app's links to orders.
//
// An order link is safe to show. A share link carries the order's access secret
// in its path, so the whole of it is secret: [HasSecret] finds one in any
// text, and no error from this package quotes its input.
package link

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/holiman/uint256"

	"chainwhisper/runtime/fault"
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

const (
	maxLength    = 2048
	maxRedirects = 3
	testnetHost  = "chainwhisper.app"
)

var (
	codePaths    = []string{"/otc/order/link/", "/otc/order/l/", "/trades/l/", "/otcdesk/terminal/l/"}
	decimalPaths = []string{"/otc/order/", "/trades/", "/otcdesk/terminal/"}
	escrowNames  = map[string]manifest.Key{
		"v2": manifest.StandardEscrow, "private": manifest.PrivateEscrow,
		"direct": manifest.DirectEscrow, "recurring": manifest.RecurringEscrow,
	}
)

// Link is what a link says.
type Link struct {
	// Order is on the standard escrow unless the link names another.
	Order order.ID
	// Secret is zero unless this is a share link.
	Secret secret.Secret

	namesEscrow bool
}

// Candidates lists the orders that the link can mean. Where it names no escrow,
// the web app takes the candidate whose access hash matches the secret, else
// the first public one, else the first that exists.
func (l Link) Candidates() []order.ID {
	ids := []order.ID{l.Order}
	if !l.namesEscrow {
		ids = append(ids,
			order.ID{Escrow: manifest.PrivateEscrow, Local: l.Order.Local},
			order.ID{Escrow: manifest.DirectEscrow, Local: l.Order.Local})
	}
	return ids
}

// ParseOrder reads an agent's argument: a handle, or a link with no secret.
func ParseOrder(m *manifest.Manifest, field, text string) (order.ID, error) {
	if HasSecret(text) {
		return order.ID{}, Refusal(field)
	}
	text = strings.TrimSpace(text)
	if _, _, isCode := decodeCode(text); !isCode && !strings.ContainsAny(text, "/?") {
		return order.ParseHandle(field, text)
	}
	l, err := Parse(m, field, text)
	if !l.Secret.IsZero() {
		return order.ID{}, Refusal(field)
	}
	return l.Order, err
}

// Parse reads a link in any form that the web app accepts, share links included.
// Links carry no chain id, so one from another origin means another order and is refused.
func Parse(m *manifest.Manifest, field, text string) (Link, error) {
	if len(text) > maxLength {
		return Link{}, fault.Invalid(field, "%s is too long to be a link to an order", field)
	}
	p := parser{origin: m.LinkOrigin, field: field, query: url.Values{}}
	if err := p.locate(strings.Trim(strings.TrimSpace(text), `<>"'`), maxRedirects); err != nil {
		return Link{}, err
	}
	escrow, err := p.escrow()
	if err != nil {
		return Link{}, err
	}
	id, s, recurring := p.route()
	if id == 0 {
		return Link{}, p.unreadable()
	}
	if recurring {
		escrow = manifest.RecurringEscrow
	}
	if s.IsZero() {
		if s, err = p.attachedSecret(); err != nil {
			return Link{}, err
		}
	}
	return Link{order.ID{Escrow: cmp.Or(escrow, manifest.StandardEscrow), Local: *uint256.NewInt(id)}, s, escrow != ""}, nil
}

// parser gathers the parts of a link across its redirects.
type parser struct {
	origin, field  string
	path, fragment string
	query          url.Values
}

func (p *parser) unreadable() error {
	return fault.Invalid(p.field, "%s is not a complete link to a ChainWhisper order", p.field).
		Then("Copy the whole link again; it starts with " + p.origin + "/.")
}

// locate checks the origin and follows ?p= redirects to the final path.
func (p *parser) locate(text string, redirects int) error {
	// People paste addresses without their scheme.
	if first, _, _ := strings.Cut(text, "/"); strings.Contains(first, ".") && !strings.ContainsAny(first, "?#") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || redirects < 0 {
		return p.unreadable()
	}
	if strings.TrimPrefix(strings.ToLower(u.Hostname()), "www.") == testnetHost {
		return fault.Invalid(p.field, "%s is a testnet link, where the same number means another order", p.field).
			Then("Ask for a link that starts with " + p.origin + "/.")
	}
	if (u.Scheme != "" || u.Host != "") && (strings.ToLower(u.Scheme+"://"+u.Host) != p.origin || u.User != nil) {
		return fault.Invalid(p.field, "%s is a link to another site or network", p.field).
			Then("Use a link that starts with " + p.origin + "/.")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return p.unreadable()
	}
	maps.Copy(p.query, query)
	p.path, p.fragment = "/"+strings.TrimPrefix(u.Path, "/"), cmp.Or(u.Fragment, p.fragment)
	if target := query.Get("p"); target != "" {
		return p.locate(target, redirects-1)
	}
	return nil
}

// route reads the path. The id is 0 if the path leads to no order.
func (p *parser) route() (id uint64, s secret.Secret, recurring bool) {
	trimmed := strings.TrimSuffix(p.path, "/")
	if strings.EqualFold(trimmed, "/trades/recurring") {
		return decimal(p.query.Get("order")), s, true
	}
	if rest, ok := cutPath(trimmed, "/otc/order/recurring/"); ok {
		return decimal(rest), s, true
	}
	code, hasCode := cutPath(p.path, codePaths...)
	if !hasCode {
		if rest, ok := cutPath(trimmed, decimalPaths...); ok {
			return decimal(rest), s, false
		}
		code = p.path[1:]
	}
	// A last slash ends the path, or belongs to a code in the standard alphabet.
	for _, candidate := range []string{strings.TrimSuffix(code, "/"), code} {
		if id, s, ok := decodeCode(candidate); ok {
			return id, s, false
		}
	}
	return 0, s, false
}

func cutPath(path string, prefixes ...string) (rest string, ok bool) {
	for _, prefix := range prefixes {
		if len(path) > len(prefix) && strings.EqualFold(path[:len(prefix)], prefix) {
			return path[len(prefix):], true
		}
	}
	return "", false
}

// decimal returns 0 for anything but an id.
func decimal(text string) uint64 {
	id, err := strconv.ParseUint(text, 10, maxDecimalBits)
	if err != nil {
		return 0
	}
	return id
}

// escrow returns "" if the link names none.
func (p *parser) escrow() (manifest.Key, error) {
	name := strings.ToLower(cmp.Or(p.query.Get("escrow"), p.query.Get("contract")))
	if key, ok := escrowNames[name]; ok || name == "" {
		return key, nil
	}
	if key, ok := order.EscrowAt(common.HexToAddress(name)); ok && common.IsHexAddress(name) {
		return key, nil
	}
	return "", fault.Invalid(p.field, "%s does not name one of the four ChainWhisper escrows", p.field)
}

// attachedSecret reads ?secret=0x…, #secret=0x… or #0x….
func (p *parser) attachedSecret() (secret.Secret, error) {
	fragment, _ := url.ParseQuery(p.fragment)
	text := cmp.Or(p.query.Get("secret"), fragment.Get("secret"))
	if text == "" && strings.HasPrefix(strings.ToLower(p.fragment), "0x") {
		text = p.fragment
	}
	if text == "" {
		return secret.Secret{}, nil
	}
	s, err := secret.Parse(text)
	if err != nil {
		return s, p.unreadable()
	}
	return s, nil
}
