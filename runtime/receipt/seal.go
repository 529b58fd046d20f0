package receipt

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"chainwhisper/runtime/manifest"
)

// The fields that sealing adds to an entry.
const (
	digestsField = "digests"
	hashField    = "hash"
	proofField   = "proof"
)

// Signer is the key that signs a wallet's entries.
type Signer struct {
	// Key is an Ed25519 public key.
	Key hexutil.Bytes `json:"key"`
	// Endorsement is the wallet's EIP-191 signature of Statement. Without it anyone could
	// write entries in the wallet's name under a key of their own.
	Endorsement hexutil.Bytes `json:"endorsement"`
}

// Statement is the text by which a wallet endorses a key.
func Statement(wallet common.Address, chainID uint64, key ed25519.PublicKey) string {
	return fmt.Sprintf("ChainWhisper Desktop receipts of wallet %s on chain %d are signed with Ed25519 key %s. This authorises nothing else.",
		manifest.Hex(wallet), chainID, hexutil.Encode(key))
}

func personalDigest(text string) common.Hash {
	return crypto.Keccak256Hash(fmt.Appendf(nil, "\x19Ethereum Signed Message:\n%d%s", len(text), text))
}

// personalOffset is what EIP-191 signatures add to the recovery id.
const personalOffset = 27

func (s Signer) endorsedBy(wallet common.Address, chainID uint64) bool {
	if len(s.Endorsement) != crypto.SignatureLength {
		return false
	}
	signature := bytes.Clone(s.Endorsement)
	signature[crypto.RecoveryIDOffset] -= personalOffset
	digest := personalDigest(Statement(wallet, chainID, ed25519.PublicKey(s.Key)))
	public, err := crypto.SigToPub(digest[:], signature)
	return err == nil && crypto.PubkeyToAddress(*public) == wallet
}

// Sealer signs one wallet's entries on one network.
type Sealer struct {
	origin Origin
	key    ed25519.PrivateKey
}

// NewSealer has the wallet endorse key. The wallet's sign function is called once.
func NewSealer(m *manifest.Manifest, wallet common.Address, key ed25519.PrivateKey, sign func(common.Hash) ([]byte, error)) (Sealer, error) {
	public := key.Public().(ed25519.PublicKey)
	endorsement, err := sign(personalDigest(Statement(wallet, m.ChainID, public)))
	if err != nil {
		return Sealer{}, fmt.Errorf("endorse the key that signs receipts: %w", err)
	}
	endorsement[crypto.RecoveryIDOffset] += personalOffset
	origin := Origin{Format: Format, ChainID: m.ChainID, ManifestHash: m.Hash(), Wallet: wallet, Signer: Signer{hexutil.Bytes(public), endorsement}}
	return Sealer{origin, key}, nil
}

// Sealed is a signed entry in its canonical encoding.
type Sealed struct {
	Hash common.Hash     `json:"hash"`
	JSON json.RawMessage `json:"json"`
}

// Seal fills in an entry's Origin and Salt, and signs it.
func (s Sealer) Seal(e Entry) (Sealed, error) {
	e.Origin, e.Salt, e.At = s.origin, make([]byte, 16), stamp(e.At)
	_, _ = rand.Read(e.Salt) // It never fails.
	tree, err := toTree(e)
	if err != nil {
		return Sealed{}, fmt.Errorf("encode a receipt: %w", err)
	}
	sealed := signTree(tree.(object), s.key)
	if len(sealed.JSON) > maxEntrySize/4 { // The rest is room for indentation.
		return Sealed{}, errTooLarge
	}
	return sealed, nil
}

func signTree(body object, key ed25519.PrivateKey) Sealed {
	entry := maps.Clone(body)
	entry[digestsField] = digests(body)
	hash := hashOf(entry)
	entry[hashField] = hash.Hex()
	entry[proofField] = hexutil.Encode(ed25519.Sign(key, signedBytes(hash)))
	return Sealed{hash, canonical(entry)}
}

// digests has a short hash of each field. They protect nothing: they let a verdict name the field that was changed.
func digests(body object) object {
	all := object{}
	for name, field := range body {
		sum := sha256.Sum256(canonical(field))
		all[name] = hex.EncodeToString(sum[:3])
	}
	return all
}

func hashOf(entry object) common.Hash {
	return sha256.Sum256(canonical(without(entry, hashField, proofField)))
}

func signedBytes(hash common.Hash) []byte { return append([]byte(Format+"\x00"), hash[:]...) }

func bodyOf(entry object) object { return without(entry, digestsField, hashField, proofField) }

func without(entry object, names ...string) object {
	rest := maps.Clone(entry)
	maps.DeleteFunc(rest, func(name string, _ any) bool { return slices.Contains(names, name) })
	return rest
}

// The fields of an export.
const (
	entriesField = "entries"
	headField    = "head"
)

// Export writes a whole log, one entry a line, and a signed head that counts the entries and
// names the last. If reading the log fails, what was written has no head and never verifies.
func (s Sealer) Export(w io.Writer, at time.Time, log iter.Seq2[Sealed, error]) error {
	out := bufio.NewWriter(w)
	var count uint64
	var last common.Hash
	_, _ = fmt.Fprintf(out, "{%q:[", entriesField) // Flush returns the first error.
	separator := "\n"
	for entry, err := range log {
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(out, "%s%s", separator, entry.JSON)
		count, last, separator = count+1, entry.Hash, ",\n"
	}
	head, err := s.Seal(Entry{Type: HeadEntry, At: at, Previous: last, Count: count})
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "\n],\n%q:%s}\n", headField, head.JSON)
	return out.Flush()
}
