package receipt

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

// The two verdicts.
const (
	Verified = "VERIFIED"
	Mismatch = "MISMATCH"
)

// shortList keeps its first items and counts the rest, since an export may hold any number.
type shortList struct {
	first []string
	more  int
}

const maxListed = 24

func (l *shortList) add(item string) {
	if len(l.first) == maxListed {
		l.more++
	} else {
		l.first = append(l.first, item)
	}
}

func (l *shortList) items() []string {
	if l.more == 0 {
		return l.first
	}
	return append(l.first, fmt.Sprintf("and %d more", l.more))
}

// Options widen a verification. The zero value checks the file alone, offline.
type Options struct {
	// Node, if set, is asked for every transaction.
	Node *node.Client
	// Wallet, if set, is the only wallet whose entries are accepted.
	Wallet *common.Address
}

// Verdict is the answer of Verify. It repeats nothing from a file that does not verify.
type Verdict struct {
	Verdict string `json:"verdict"`
	// Field is the path of what does not match, and Reason how.
	Field  string `json:"field,omitempty"`
	Reason string `json:"reason,omitempty"`

	Network    string         `json:"network,omitempty"`
	Wallet     common.Address `json:"wallet,omitzero"`
	SigningKey string         `json:"signingKey,omitempty"`
	// Hash is that of the receipt, or of an export's head.
	Hash common.Hash `json:"hash,omitzero"`
	// Entries is 1 for a receipt. ExportedAt is when an export's head says that it was signed.
	Entries    uint64 `json:"entries,omitempty"`
	ExportedAt string `json:"exportedAt,omitempty"`
	// Recomputed counts the parts whose recipe ran again, and TransactionsChecked those found on the node.
	Recomputed          int `json:"partsRecomputed,omitempty"`
	TransactionsChecked int `json:"transactionsChecked,omitempty"`
	// NotRecomputed lists the fields for which there is only the signer's word: private ones,
	// and the parts of an entry that only another release can run again.
	NotRecomputed []string `json:"notRecomputed,omitempty"`
	// Withdrawn lists the hashes of the receipts that a later event took back.
	Withdrawn []string `json:"withdrawn,omitempty"`
	// Proves says what the verdict does and does not show.
	Proves string `json:"proves,omitempty"`
}

// OK reports whether the verdict is VERIFIED.
func (v Verdict) OK() bool { return v.Verdict == Verified }

// String writes the verdict for a terminal. Its first word is the verdict.
func (v Verdict) String() string {
	if !v.OK() {
		return fmt.Sprintf("%s at %s: %s.", v.Verdict, v.Field, v.Reason)
	}
	lines := []string{v.Verdict}
	row := func(label string, value any) { lines = append(lines, fmt.Sprintf("  %-15s %v", label, value)) }
	row("Network", v.Network)
	row("Wallet", manifest.Hex(v.Wallet))
	row("Signing key", v.SigningKey)
	row("Hash", v.Hash)
	if v.ExportedAt != "" {
		row("Entries", fmt.Sprintf("%d, exported %s", v.Entries, v.ExportedAt))
	}
	row("Recipes run", v.Recomputed)
	row("Checked on node", fmt.Sprintf("%d transactions", v.TransactionsChecked))
	for _, field := range v.NotRecomputed {
		row("Not recomputed", field)
	}
	for _, hash := range v.Withdrawn {
		row("Withdrawn", hash)
	}
	return strings.Join(append(lines, v.Proves), "\n")
}

// mismatch is the error that becomes a MISMATCH verdict.
type mismatch struct{ field, reason string }

func (m *mismatch) Error() string { return m.field + ": " + m.reason }

// verifier checks the entries of one file.
type verifier struct {
	Options
	ctx context.Context
	// path is that of the entry being checked: "" for a lone receipt.
	path                     string
	verdict                  Verdict
	notRecomputed, withdrawn shortList
	// unreplayed counts the foreign entries that did not replay.
	unreplayed int
	// endorsed is the origin of the first entry, whose wallet, key and chain all others must share.
	endorsed  *Origin
	last      common.Hash
	unchecked []unchecked
	disputes  []dispute
}

// Verify checks a receipt, a whole tool result that holds one, or an export. The error is
// for a file that is none of these, or a node that does not answer: it is never a verdict.
func Verify(ctx context.Context, file io.Reader, options Options) (Verdict, error) {
	v := &verifier{Options: options, ctx: ctx}
	err := v.file(file)
	if err == nil {
		err = v.askNode(0)
	}
	if found, ok := errors.AsType[*mismatch](err); ok {
		return Verdict{Verdict: Mismatch, Field: found.field, Reason: found.reason}, nil
	}
	if err != nil {
		return Verdict{}, err
	}
	v.verdict.NotRecomputed, v.verdict.Withdrawn = v.notRecomputed.items(), v.withdrawn.items()
	v.verdict.Verdict, v.verdict.Proves = Verified, v.proves()
	return v.verdict, nil
}

func (v *verifier) file(file io.Reader) error {
	var stopped error
	fields, isExport, err := readDocument(file, func(entry any) error {
		v.path = index(entriesField, int(v.verdict.Entries))
		_, stopped = v.link(entry, OperationEntry, EventEntry)
		v.verdict.Entries++
		return stopped
	})
	switch {
	case stopped != nil:
		return stopped
	case err != nil && v.verdict.Entries > 0 && isBroken(err):
		return &mismatch{index(entriesField, int(v.verdict.Entries)), "the export is cut off or damaged from here on"}
	case err != nil:
		return unreadable(err)
	case isExport:
		return v.head(fields)
	}
	only, err := onlyReceipt(fields)
	if err != nil {
		return unreadable(err)
	}
	v.verdict.Entries = 1
	_, err = v.entry(only, OperationEntry, EventEntry)
	return err
}

func (v *verifier) head(fields object) error {
	for _, name := range fieldNames(fields, nil) {
		if name != headField {
			return &mismatch{join("", name), "an export has only entries and a head"}
		}
	}
	v.path = headField
	head, err := v.link(fields[headField], HeadEntry)
	if err == nil && head.Count != v.verdict.Entries {
		return v.differs("count", "the export does not have this many entries")
	}
	v.verdict.ExportedAt = head.At.Format(time.RFC3339)
	return err
}

// link checks an entry of an export, and that it follows the one before.
func (v *verifier) link(tree any, allowed ...Type) (Entry, error) {
	before := v.last
	e, err := v.entry(tree, allowed...)
	if err == nil && e.Previous != before {
		err = v.differs("previous", "an entry before this one was removed, added or moved")
	}
	return e, err
}

func (v *verifier) at(field string) string { return strings.Trim(v.path+"."+field, ".") }

func (v *verifier) differs(field, reason string) error { return &mismatch{v.at(field), reason} }

func (v *verifier) withheld(field string) { v.notRecomputed.add(v.at(field)) }

func (v *verifier) entry(tree any, allowed ...Type) (e Entry, err error) {
	if err := v.ctx.Err(); err != nil {
		return e, err
	}
	fields, ok := tree.(object)
	if !ok {
		return e, v.differs("", "it is missing, or is not an entry")
	}
	if fields["format"] != Format {
		return e, v.differs("format", "this release reads only "+Format+"; a newer one may have written it")
	}
	changed := v.changedField(fields)
	if e, err = v.decode(fields); err != nil {
		return e, first(changed, err)
	}
	// The recipe often names a changed field more exactly than its digest can.
	rebuilt, replayed := v.content(e)
	if err := first(changed, replayed); err != nil {
		return e, err
	}
	if err := v.authenticate(fields, e.Origin); err != nil {
		return e, err
	}
	if !slices.Contains(allowed, e.Type) {
		return e, v.differs("type", "an entry of this type does not belong here")
	}
	if e.Withdraws != (common.Hash{}) {
		v.withdrawn.add(e.Withdraws.Hex())
	}
	if v.Node == nil {
		return e, nil
	}
	return e, v.onChain(e, rebuilt)
}

// first returns the broad mismatch, unless the exact one lies within it.
func first(broad *mismatch, exact error) error {
	within, ok := errors.AsType[*mismatch](exact)
	if broad == nil || ok && strings.HasPrefix(within.field, broad.field) {
		return exact
	}
	return broad
}

func (v *verifier) changedField(fields object) *mismatch {
	recorded, ok := fields[digestsField].(object)
	if !ok {
		return &mismatch{v.at(digestsField), "it is missing"}
	}
	if field := difference("", recorded, digests(bodyOf(fields))); field != "" {
		return &mismatch{v.at(field), "it was changed, added or removed after the entry was signed"}
	}
	return nil
}

// decode reads an entry. A foreign one may name assets and escrows that this release does not
// know, and is then read without the fields that name them.
func (v *verifier) decode(fields object) (Entry, error) {
	e, err := v.decodeExactly(bodyOf(fields))
	if err != nil {
		nameless := prune(bodyOf(fields), "parts.effects", "parts.prices", "parts.outcome.paid", "parts.outcome.received",
			"parts.outcome.opened", "transactions.clears.asset")
		if e, err := v.decodeExactly(nameless); err == nil && e.isForeign() {
			return e, nil
		}
	}
	return e, err
}

// decodeExactly accepts only what Seal would write, so that no two files read as the same entry.
func (v *verifier) decodeExactly(body object) (e Entry, err error) {
	if fromTree(body, &e) != nil {
		for _, name := range fieldNames(body, nil) {
			if fromTree(object{name: body[name]}, new(Entry)) != nil {
				return e, v.differs(join("", name), "it is not a valid field of a receipt")
			}
		}
		return e, v.differs("format", "the entry does not follow it")
	}
	return e, v.compare("", body, e, "it is not written as a receipt writes it")
}

// compare refuses the first field in which two values differ.
func (v *verifier) compare(path string, recorded, expected any, reason string) error {
	a, errRecorded := toTree(recorded)
	b, errExpected := toTree(expected)
	if errRecorded != nil || errExpected != nil {
		return v.differs(path, reason)
	}
	if field := difference(path, a, b); field != "" {
		return v.differs(field, reason)
	}
	return nil
}

func (v *verifier) authenticate(fields object, o Origin) error {
	hash := hashOf(fields)
	text, _ := fields[proofField].(string)
	proof, _ := hexutil.Decode(text)
	switch {
	case fields[hashField] != hash.Hex():
		return v.differs(hashField, "it is not the hash of the entry")
	case len(o.Signer.Key) != ed25519.PublicKeySize:
		return v.differs("signer.key", "it is not an Ed25519 key")
	case text != hexutil.Encode(proof) || !ed25519.Verify(ed25519.PublicKey(o.Signer.Key), signedBytes(hash), proof):
		return v.differs(proofField, "the signing key did not sign this content: something was changed, and the hashes recomputed")
	}
	v.last, v.verdict.Hash = hash, hash
	if v.endorsed != nil {
		o.ManifestHash = v.endorsed.ManifestHash // A log outlives a release.
		return v.compare("", o, v.endorsed, "it differs from that of the export's first entry")
	}
	return v.trust(o)
}

// networkOf returns nil for a chain that is neither COTI Mainnet nor the sandbox.
func networkOf(chainID uint64) *manifest.Manifest {
	for _, m := range []*manifest.Manifest{manifest.Mainnet(), manifest.Sandbox()} {
		if m.ChainID == chainID {
			return m
		}
	}
	return nil
}

// trust accepts a file's origin.
func (v *verifier) trust(o Origin) error {
	network := networkOf(o.ChainID)
	switch {
	case !o.Signer.endorsedBy(o.Wallet, o.ChainID):
		return v.differs("signer.endorsement", "the wallet did not endorse this signing key for this chain")
	case v.Wallet != nil && *v.Wallet != o.Wallet:
		return v.differs("wallet", "it is not the wallet that was expected")
	case network == nil:
		return v.differs("chainId", "it is neither COTI Mainnet nor the sandbox")
	}
	v.endorsed = &o
	v.verdict.Network, v.verdict.Wallet, v.verdict.SigningKey = network.Name, o.Wallet, "ed25519:"+o.Signer.Key.String()
	if v.Node == nil {
		return nil
	}
	return v.checkChain(network)
}

func (v *verifier) proves() string {
	text := "A key that this wallet endorsed signed exactly this content."
	if v.verdict.ExportedAt != "" {
		text += " No entry up to the head is missing or moved; later ones may exist."
	}
	if v.verdict.Recomputed > 0 {
		text += " The public steps and effects follow from the recorded intents and facts."
	}
	if v.unreplayed > 0 {
		text += fmt.Sprintf(" Another release's manifest or recipes made %d of the receipts, whose effects and outcomes were not checked.", v.unreplayed)
	}
	if v.verdict.TransactionsChecked > 0 {
		text += " The node shows the same transactions and public results."
	} else {
		text += " No transaction was checked on a node."
	}
	return text + " The agent, authoriser, times, facts, reference prices and private fields are the word of whoever holds the wallet's key."
}
